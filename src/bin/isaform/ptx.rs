//! `ptx`: checks the modifiers in a PTX file, and prints it back.

use encoding_rs::{UTF_8, mem};
use isaform::diagnostics::SourceFile;

use super::batch::refuse;
use super::io::{self, Failure, Input, Outcome};

pub fn run(input: &Input) -> Outcome {
    let bytes = input.bytes()?;
    let (text, encoding, is_malformed) = UTF_8.decode(&bytes);
    let text = match (is_malformed, encoding == UTF_8) {
        (false, _) => text,
        // Latin-1 has a character for each byte, so names and comments come back as they were.
        (true, true) => mem::decode_latin1(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes)),
        (true, false) => return Err(Failure::in_file(input.name(), "this is damaged UTF-16")),
    };
    if text.contains('\0') {
        return Err(Failure::in_file(input.name(), "this is a binary file, not PTX text"));
    }
    input.check_line_breaks(&text)?;
    let source = SourceFile::new(input.name().display().to_string(), text);
    let text = isaform::ptx::reprint(source.text()).map_err(|errors| refuse(&source, &errors))?;
    match is_malformed {
        true => io::write(None, &mem::encode_latin1_lossy(&text)),
        false => io::write(None, text.as_bytes()),
    }
}
