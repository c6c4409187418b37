//! `data-layout`: a data-layout string as LLVM, MLIR or a person reads it.

use isaform::data_layout::{DataLayout, Warning};
use isaform::diagnostics::SourceFile;

use super::batch::refuse;
use super::io::{self, Outcome};

#[derive(clap::Args)]
pub struct Options {
    /// What to write
    #[arg(long, value_name = "FORM", default_value = "llvm")]
    to: Form,
    /// The string, as in `target datalayout = "STRING"`
    string: String,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Form {
    /// The string again, once it is checked
    Llvm,
    /// The attribute that MLIR makes of it
    Dlti,
    /// Each token that holds, defaults included, with its parameters named
    Table,
}

pub fn run(options: &Options) -> Outcome {
    let source = SourceFile::new("<argument>", options.string.trim());
    let layout: DataLayout = source.text().parse().map_err(|error| refuse(&source, &[error]))?;
    let dlti = layout.to_dlti();
    for warning in dlti.warnings() {
        // Only DLTI loses a token, but a duplicate is a trap whoever reads the string.
        if options.to == Form::Dlti || !matches!(warning, Warning::Unhandled(_)) {
            io::remark("warning", warning);
        }
    }
    let output = match options.to {
        Form::Llvm => format!("{layout}\n"),
        Form::Dlti => format!("{dlti}\n"),
        Form::Table => layout.to_table(),
    };
    io::write(None, output.as_bytes())
}
