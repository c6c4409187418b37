//! `isaform list`: the names that other commands take.

use clap::ValueEnum;
use isaform::explain::{FormEntry, forms};
use serde_json::{Value, json};

use super::defs::{Layouts, registry};
use super::explain::{places, texts};
use super::imm::layout_names;
use super::io::{self, Outcome};
use super::target::TargetOptions;

#[derive(clap::Args)]
pub struct Options {
    /// What to list
    #[arg(default_value = "architectures")]
    what: Topic,
    #[command(flatten)]
    target: TargetOptions,
    /// Write a JSON array, and not one name a line
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Topic {
    /// What `--arch` takes
    #[value(aliases = ["archs", "processors"])]
    Architectures,
    /// What `imm` takes
    Layouts,
    /// What `record` takes
    Records,
    /// The instructions, without their aliases
    #[value(alias = "instructions")]
    Mnemonics,
    /// Each encoding of each instruction, by format and opcode, with the lines that define it
    Forms,
}

pub fn run(options: &Options) -> Outcome {
    let (own, arch) = (Layouts::of(options.target)?, || options.target.resolve());
    let mut names: Vec<String> = match options.what {
        Topic::Architectures => registry().iter().map(|it| it.name().into()).collect(),
        Topic::Layouts => layout_names(&own).collect(),
        Topic::Records => own.records.iter().map(|it| it.name().into()).collect(),
        Topic::Mnemonics => arch()?.opcodes().map(|it| it.name().into()).collect(),
        Topic::Forms => return write_forms(&forms(arch()?), options.json),
    };
    names.sort();
    let text = if options.json { texts(names).to_string() } else { names.join("\n") };
    io::write(None, (text + "\n").as_bytes())
}

fn write_forms(forms: &[FormEntry], as_json: bool) -> Outcome {
    let as_value = |it: &FormEntry| {
        json!({
            "format": it.format,
            "opcode": it.number,
            "mnemonic": it.opcode.name(),
            "suffix": it.suffix,
            "signature": it.signature,
            "operands": it.operands,
            "modifiers": it.modifiers,
            "defined_at": places(it.places()),
        })
    };
    let text = match as_json {
        true => format!("{}\n", Value::from_iter(forms.iter().map(as_value))),
        false => forms.iter().map(|form| format!("{form}\n")).collect(),
    };
    io::write(None, text.as_bytes())
}
