//! `record`: a record from text or hex to either.

use isaform::diagnostics::SourceFile;
use isaform::layout::{Record, RecordLayout};
use isaform::text::Hex;
use isaform::{Arch, Result};

use super::batch::refuse;
use super::hex::HexOptions;
use super::io::{self, Failure, Input, Outcome};
use super::target::TargetOptions;

#[derive(clap::Args)]
pub struct Options {
    /// The record, such as `kernel_descriptor`
    name: String,
    /// What to write; the input may be either
    #[arg(long, value_name = "FORM")]
    to: Form,
    /// Write the names that the fields first had
    #[arg(long)]
    original_names: bool,
    #[command(flatten)]
    hex: HexOptions,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// One field a line
    Text,
    /// The bytes, in memory order
    Hex,
}

pub fn run(options: &Options) -> Outcome {
    let (arch, name) = (options.target.resolve()?, &options.name);
    let layout = arch.record(name).ok_or_else(|| {
        let known: Vec<_> = arch.records().iter().map(|record| record.name()).collect();
        Failure::Usage(format!("{arch} has no record `{name}`; it has {}", known.join(", ")))
    })?;
    let source = SourceFile::new(options.input.name().display().to_string(), options.input.text()?);
    let (hex, text) = (options.hex, source.text());
    let record = read(arch, layout, hex, text).map_err(|error| refuse(&source, &[error]))?;
    // Dumps of data group their bytes as words are grouped, so only a debugger's `0x` tells.
    if text.contains("0x") && hex.as_words(arch, text).is_some() {
        io::remark("note", "hex is read as bytes in memory order; `--words` reads words");
    }
    let output = match options.to {
        Form::Text if options.original_names => record.dump("").with_original_names().to_string(),
        Form::Text => record.to_string(),
        Form::Hex => format!("{}\n", Hex(record.as_bytes())),
    };
    io::write(None, output.as_bytes())
}

fn read(
    arch: &Arch,
    layout: &'static RecordLayout,
    hex: HexOptions,
    input: &str,
) -> Result<Record> {
    let conditions: Vec<_> = arch.mode().into_iter().chain([arch.name()]).collect();
    let as_text = || layout.builder(arch.version(), &conditions).parse(input);
    match hex.read(arch, input) {
        Ok(bytes) if bytes.is_empty() => as_text(),
        Ok(bytes) => Record::from_bytes(layout, &bytes),
        // No field starts with a digit or a bracket, so those were meant as bytes.
        Err(error) if input.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '[') => {
            Err(error)
        }
        Err(_) => as_text(),
    }
}
