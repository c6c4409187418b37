//! `isaform explain`: all that the definitions say about a mnemonic or an instruction.

use std::io::stdout;

use isaform::Access;
use isaform::explain::{BitRun, Encoding, Explanation, Part};
use isaform::text::Hex;
use serde_json::{Value, json};

use super::batch::wants_colour;
use super::defs::registry;
use super::hex::HexOptions;
use super::io::{self, Failure, Outcome};
use super::target::TargetOptions;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    target: TargetOptions,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    hex: HexOptions,
    /// A mnemonic, an instruction, or hex bytes in memory order
    #[arg(required = true, allow_negative_numbers = true)]
    what: Vec<String>,
}

pub fn run(options: &Options) -> Outcome {
    let what = options.what.join(" ");
    let mnemonic = what.split_whitespace().next().unwrap_or_default();
    // With no `--arch`, a mnemonic that the default processor lacks names the first that has it.
    let mut target = options.target;
    let usual = TargetOptions { wave64: false, ..target }.resolve()?;
    let mut candidates = [usual].into_iter().chain(registry().iter());
    target.arch = target.arch.or(candidates.find(|arch| arch.mnemonic(mnemonic).is_some()));
    let (arch, hex) = (target.resolve()?, options.hex);
    let explanation = match hex.words {
        true => hex.read(arch, &what).and_then(|it| Explanation::new(arch, &Hex(it).to_string())),
        false => Explanation::new(arch, &what),
    };
    if let Some(doubt) =
        hex.doubt(arch, &what, explanation.as_ref().ok().and_then(|it| it.instruction))
    {
        io::remark("note", doubt);
    }
    let explanation = explanation.map_err(|error| Failure::Input(error.to_string()))?;
    let text = match options.json {
        true => format!("{:#}\n", to_json(&explanation)),
        false => explanation.render(wants_colour(&stdout())),
    };
    io::write(None, text.as_bytes())
}

pub fn texts(items: impl IntoIterator<Item: ToString>) -> Value {
    items.into_iter().map(|item| item.to_string()).collect()
}

pub fn places(all: impl Iterator<Item = (&'static str, u32)>) -> Value {
    all.map(|(file, line)| json!({ "file": file, "line": line })).collect()
}

fn to_json(explanation: &Explanation) -> Value {
    let Explanation { opcode, instruction, timing, .. } = explanation;
    let (file, line) = opcode.defined_at();
    json!({
        "mnemonic": opcode.name(),
        "arch": opcode.arch().name(),
        "text": instruction.map(|it| it.to_string()),
        "bytes": instruction.map(|it| Hex(it.to_bytes()).to_string()),
        "aliases": texts(opcode.aliases()),
        "classes": texts(opcode.classes()),
        "reads": texts(&explanation.reads),
        "writes": texts(&explanation.writes),
        "counters": texts(&explanation.counters),
        "cycles": { "issue": timing.issue, "latency": timing.latency, "source": timing.source },
        "semantics": explanation.semantics,
        "architectures": texts(&explanation.architectures),
        "defined_at": { "file": file, "line": line },
        "overridden_at": places(opcode.overridden_at()),
        "encodings": Value::from_iter(explanation.encodings.iter().map(encoding)),
    })
}

fn encoding(encoding: &Encoding) -> Value {
    let run = |BitRun { name, low, width, value, .. }: &BitRun| json!({ "name": name, "low": low, "width": width, "value": value });
    json!({
        "format": encoding.format,
        "suffix": encoding.suffix,
        "size": encoding.size,
        "bits": Value::from_iter(encoding.bits.iter().map(run)),
        "operands": Value::from_iter(encoding.operands.iter().map(part)),
        "modifiers": Value::from_iter(encoding.modifiers.iter().map(part)),
    })
}

fn part(part: &Part) -> Value {
    let access = part.access.map(|access| match access {
        Access::Read => "read",
        Access::Write => "write",
        Access::ReadWrite => "read_write",
    });
    json!({
        "name": part.name,
        "access": access,
        "text": part.text,
        "accepts": part.accepts,
        "fields": Value::from_iter(part.fields.iter().cloned()),
    })
}
