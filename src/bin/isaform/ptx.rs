//! `ptx`: checks the modifiers in a PTX file, and prints it back.

use isaform::diagnostics::SourceFile;

use crate::batch::refuse;
use crate::io::{self, Failure, Input, Outcome};

pub fn run(input: &Input) -> Outcome {
    let source = SourceFile::new(input.name().display().to_string(), input.text()?);
    if source.text().contains('\0') {
        return Err(Failure::in_file(input.name(), "this is a binary file, not PTX text"));
    }
    let text = isaform::ptx::reprint(source.text()).map_err(|errors| refuse(&source, &errors))?;
    io::write(None, text.as_bytes())
}
