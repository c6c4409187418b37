//! `isaform info`: each kernel's arguments, registers, occupancy and loops.

use std::path::PathBuf;

use isaform::info::{self, Argument, Info, KernelInfo, LoopInfo, Registers, Share};
use serde_json::{Map, Value, json};

use super::explain::texts;
use super::io::{self, Failure, Outcome};
use super::load::Source;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    source: Source,
    /// Only the kernel of this name
    #[arg(long, value_name = "K")]
    kernel: Option<String>,
    /// The LDS that the launch adds to each workgroup's, for the occupancy
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    lds: u32,
    /// Write JSON
    #[arg(long)]
    json: bool,
    /// Write a page with charts and the listing to this file, in place of the text
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
}

pub fn run(options: &Options) -> Outcome {
    if options.json && options.html.as_deref().is_some_and(|it| it.as_os_str() == "-") {
        return Err(Failure::Usage("`--json` and `--html -` both write to standard output".into()));
    }
    let mut chosen = info::Options::default();
    (chosen.kernel, chosen.dynamic_lds) = (options.kernel.as_deref(), options.lds);
    let info = Info::with_options(&options.source.object()?, chosen)
        .map_err(|error| Failure::in_file(options.source.input.name(), error))?;
    if let Some(path) = &options.html {
        io::write(Some(path), info.to_html().as_bytes())?;
    }
    match options {
        Options { json: true, .. } => io::write(None, format!("{:#}\n", to_json(&info)).as_bytes()),
        Options { html: None, .. } => io::write(None, info.to_string().as_bytes()),
        _ => Ok(()),
    }
}

pub fn to_json(info: &Info) -> Value {
    json!({ "target": info.target, "kernels": Value::from_iter(info.kernels.iter().map(kernel)) })
}

fn object(entries: impl IntoIterator<Item = (impl ToString, impl Into<Value>)>) -> Value {
    Map::from_iter(entries.into_iter().map(|(key, value)| (key.to_string(), value.into()))).into()
}

fn kernel(kernel: &KernelInfo) -> Value {
    let occupancy = kernel.occupancy.as_ref();
    let loops =
        kernel.loops.iter().zip(0..).map(|(it, index)| a_loop(it, kernel.hot_loop == Some(index)));
    json!({
        "name": kernel.name,
        "arch": kernel.arch.name(),
        "lanes": kernel.lanes,
        "address": kernel.address,
        "code_bytes": kernel.code_bytes,
        "instructions": kernel.instructions,
        "mix": counts(&kernel.mix),
        "arguments": kernel.arguments.as_ref().map(|it| Value::from_iter(it.iter().map(argument))),
        "argument_bytes": kernel.argument_bytes,
        "workgroup": { "items": kernel.workgroup.items, "shape": kernel.workgroup.shape },
        "lds": kernel.lds_bytes,
        "scratch": kernel.scratch_bytes,
        "vgprs": kernel.used("vgpr"),
        "agprs": kernel.used("agpr"),
        "sgprs": kernel.used("sgpr"),
        "total_vgprs": kernel.total_vgprs,
        "total_sgprs": kernel.total_sgprs,
        "registers": object(kernel.registers.iter().map(|it| (it.file.name(), registers(it)))),
        "occupancy": occupancy.map(|it| it.waves),
        "max_occupancy": occupancy.map(|it| it.most),
        "occupancy_by": object(occupancy.iter().flat_map(|it| it.allowed_by.iter().copied())),
        "limited_by": texts(occupancy.iter().flat_map(|it| it.limits())),
        "loops": Value::from_iter(loops),
        "notes": kernel.notes,
    })
}

fn argument(Argument { name, type_name, kind, offset, size, .. }: &Argument) -> Value {
    json!({ "name": name, "type": type_name, "kind": kind, "offset": offset, "size": size })
}

fn registers(registers: &Registers) -> Value {
    json!({
        "declared": registers.declared,
        "used": registers.used,
        "live": registers.live,
        "free": registers.free(),
        "peak": registers.peak,
        "unnamed": texts(registers.unnamed_runs()),
    })
}

fn counts(mix: &[Share]) -> Value {
    object(mix.iter().map(|it| (&it.kind, it.count)))
}

fn a_loop(found: &LoopInfo, is_hot: bool) -> Value {
    let pace = found.pace.as_ref();
    json!({
        "label": found.label,
        "address": found.address,
        "source": found.source,
        "parent": found.parent,
        "depth": found.depth,
        "hot": is_hot,
        "natural": found.is_natural,
        "instructions": found.instructions,
        "mix": counts(&found.mix),
        "bytes": object(found.mix.iter().filter_map(|it| Some((&it.kind, it.bytes?)))),
        "cycles": pace.map(|it| it.cycles),
        "stalls": pace.map(|it| it.stalls),
        "bound": pace.map(|it| it.bound.to_string()),
        "units": object(pace.iter().flat_map(|it| it.units.iter().copied())),
    })
}
