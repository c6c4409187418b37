//! `isaform link`: relocatable objects as one code object, or as a bundle of them.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::ValueEnum;
use isaform::object::bundle::{self, Compression};
use isaform::object::{Linker, Object};

use super::defs::registry;
use super::io::{self, Failure, Input, Outcome};
use super::llvm_options::is_among;
use super::load::refuse;

/// Flags of `ld.lld` that ask for what is always so, that are for bitcode or libraries, or whose
/// absence a loader does not notice. `*` is any text.
const INERT: [&str; 17] = [
    "shared",
    "Bshareable",
    "plugin-opt=*",
    "lto-*",
    "whole-archive",
    "no-whole-archive",
    "gc-sections",
    "no-gc-sections",
    "build-id*",
    "hash-style=*",
    "eh-frame-hdr",
    "enable-new-dtags",
    "threads=*",
    "fatal-warnings",
    "color-diagnostics*",
    "no-color-diagnostics",
    "O*",
];
/// Those of ours that `ld.lld` takes with one dash.
const ONE_DASH: [&str; 3] = ["no-undefined", "strip-debug", "flavor"];

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Options {
    /// The relocatable objects; `-` is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The output; standard output if it is missing or `-`
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write an offload bundle, with a code object for each target among the inputs; one that is
    /// linked already goes in as it is
    #[arg(long)]
    bundle: bool,
    /// Compress the bundle
    #[arg(long, value_name = "METHOD", requires = "bundle")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "zstd")]
    compress: Option<Method>,
    /// Refuse a missing symbol, even if a loader could fill it in
    #[arg(long)]
    no_undefined: bool,
    /// Leave out debug information
    #[arg(short = 'S', long)]
    strip_debug: bool,
    /// `defs` is `--no-undefined`, and the others make no difference.
    #[arg(short = 'z', hide = true, value_parser = ["defs", "relro", "now", "noexecstack", "text"])]
    keywords: Vec<String>,
    /// The objects say what their machine is.
    #[arg(short = 'm', hide = true)]
    emulation: Option<String>,
    /// Which of its linkers `lld` is to be.
    #[arg(long, hide = true, value_parser = ["gnu"])]
    flavor: Option<String>,
    /// Folders for `-l`, which is not taken.
    #[arg(short = 'L', hide = true)]
    folders: Vec<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    Zstd,
    Zlib,
}

/// The command line, with the options of `link` spelt as `clap` reads them.
pub fn respell(mut arguments: Vec<OsString>) -> Vec<OsString> {
    if arguments.get(1).is_none_or(|command| command != "link") {
        return arguments;
    }
    let mut are_files = false;
    arguments.retain_mut(|argument| {
        are_files |= argument == "--";
        let flag = argument.to_str().and_then(|it| it.strip_prefix('-')).filter(|_| !are_files);
        let Some(flag) = flag else { return true };
        let name = flag.strip_prefix('-').unwrap_or(flag);
        let is_inert = is_among(&INERT, name);
        if ONE_DASH.contains(&name) {
            *argument = format!("--{name}").into();
        }
        !is_inert
    });
    arguments
}

pub fn run(options: &Options) -> Outcome {
    let no_undefined = options.no_undefined || options.keywords.iter().any(|it| it == "defs");
    let mut linker = Linker::new().no_undefined(no_undefined).strip_debug(options.strip_debug);
    let mut finished = Vec::new();
    for file in &options.files {
        let input = Input { file: Some(file.clone()) };
        let (name, bytes) = (input.name(), input.bytes()?);
        let object =
            Object::read_in(registry(), &bytes).map_err(|error| Failure::in_file(name, error))?;
        if options.bundle && object.is_linked() {
            finished.push((object.target, bytes));
        } else {
            linker.add(name.to_string_lossy(), object);
        }
    }
    let file = if options.bundle {
        finished.extend(linker.link_each_target().map_err(refuse)?);
        let entries: Vec<_> = finished.iter().map(|(it, file)| (bundle::id(it), file)).collect();
        let compression = options.compress.map(|method| match method {
            Method::Zstd => Compression::Zstd,
            Method::Zlib => Compression::Zlib,
        });
        bundle::write(&entries, compression).map_err(|error| Failure::Input(error.to_string()))?
    } else {
        linker.link().map_err(refuse)?
    };
    io::write(options.output.as_deref(), &file)
}
