//! `isaform disasm`: a code object, or raw code, as source.

use isaform::asm::listing;
use isaform::diagnostics::{Diagnostic, Diagnostics, Severity};

use super::batch::{Batch, Job};
use super::io::{self, Input, Outcome};
use super::load::read_object;
use super::target::TargetOptions;
use super::unbundle::Choice;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    batch: Batch,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    choice: Choice,
    /// The input is bare code, not an ELF file
    #[arg(long, conflicts_with = "entry")]
    raw: bool,
    /// The address that the bare code is loaded at
    #[arg(long, value_name = "ADDRESS", requires = "raw", value_parser = super::asm::parse_address)]
    origin: Option<u64>,
    /// Write only what llvm-mc reads; anything else becomes data, with its text in a comment
    #[arg(long)]
    portable: bool,
    /// Show each instruction's address in a comment
    #[arg(long)]
    addresses: bool,
    /// Show each instruction's words in a comment
    #[arg(long)]
    bytes: bool,
}

pub fn run(options: &Options) -> Outcome {
    options.batch.run("s", |job| disassemble(options, job))
}

fn disassemble(options: &Options, job: &Job) -> Outcome {
    let (input, output) = (&job.input, job.output.as_deref());
    let mut style = listing::Options::default();
    (style.portable, style.addresses, style.bytes) =
        (options.portable, options.addresses, options.bytes);
    style.origin = options.origin;
    let warnings = if options.raw {
        let code = input.bytes()?;
        let arch = options.target.resolve_for(&code)?;
        io::stream(output, |out| listing::write_raw(arch, &code, style, out))?
    } else {
        let object = read_object(input.name(), &input.bytes()?, options.target, &options.choice)?;
        io::stream(output, |out| listing::write_object(&object, style, out))?
    };
    job.report(&summarise(input, warnings));
    Ok(())
}

/// One message for each sort of warning. The listing has a comment at each place.
fn summarise(input: &Input, mut warnings: Vec<listing::Warning>) -> Diagnostics {
    warnings.sort_by(|a, b| a.message.cmp(&b.message));
    let sorts = warnings.chunk_by(|a, b| a.message == b.message).map(|same| {
        let message = format!("{}: {}", input.name().display(), same[0]);
        let warning = Diagnostic::new(Severity::Warning, message);
        match same.len() - 1 {
            0 => warning,
            more => warning.with_note(format!("the listing marks {more} more like it"), None),
        }
    });
    sorts.collect()
}
