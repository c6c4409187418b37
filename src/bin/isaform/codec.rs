//! `encode` and `decode`: one instruction a line, to hex and back.

use isaform::Result;
use isaform::text::{self, Cursor, Hex};

use super::hex::HexOptions;
use super::io::{self, Failure, Input, Outcome};
use super::target::TargetOptions;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    input: Input,
}

#[derive(clap::Args)]
pub struct DecodeOptions {
    #[command(flatten)]
    common: Options,
    #[command(flatten)]
    hex: HexOptions,
}

pub fn encode(options: &Options) -> Outcome {
    let arch = options.target.resolve()?;
    // Each sort of warning is shown once, at its first line.
    let mut warnings = Vec::new();
    let comments = arch.dialect().map_or(&[][..], |dialect| dialect.comments);
    let outcome = answer(&options.read()?, |line, number| {
        if comments.iter().any(|mark| line.trim_start().starts_with(mark)) {
            return Ok(String::new());
        }
        let mut bytes = Vec::new();
        for instruction in arch.expand(line)? {
            let warning =
                instruction.warning().filter(|it| !warnings.iter().any(|(_, old)| old == it));
            warnings.extend(warning.map(|warning| (number, warning)));
            instruction.append_to(&mut bytes);
        }
        Ok(Hex(bytes).to_string())
    });
    for (number, warning) in warnings {
        io::remark("warning", format!("{}:{number}: {warning}", options.input.name().display()));
    }
    outcome
}

pub fn decode(DecodeOptions { common, hex }: &DecodeOptions) -> Outcome {
    let (arch, text) = (common.target.resolve()?, common.read()?);
    // One note is enough, since a file is all bytes or all words.
    let mut note = None;
    let outcome = answer(&text, |line, number| {
        let decoded = hex.read(arch, line).and_then(|bytes| {
            arch.decode_exactly(&bytes).map(|it| (it.instruction, it.to_string()))
        });
        if note.is_none() {
            let read = decoded.as_ref().ok().and_then(|it| it.0);
            note = hex.doubt(arch, line, read).map(|doubt| (number, doubt));
        }
        decoded.map(|(_, text)| text)
    });
    if let Some((number, doubt)) = note {
        io::remark("note", format!("{}:{number}: {doubt}", common.input.name().display()));
    }
    outcome
}

impl Options {
    fn read(&self) -> Outcome<String> {
        let text = self.input.text()?;
        if text::is_objdump_output(&text) {
            let cause = "this is what `llvm-objdump` prints, not one instruction a line; \
                `isaform disasm --bytes` shows the code object's instructions with their words";
            return Err(Failure::in_file(self.input.name(), cause));
        }
        Ok(text)
    }
}

/// Calls `answer` with each line and its number. A blank line or a comment gets a blank answer, so
/// that line numbers still agree.
fn answer(text: &str, mut answer: impl FnMut(&str, usize) -> Result<String>) -> Outcome {
    let mut number = 0;
    io::answer_lines(text.lines(), |line| {
        number += 1;
        if Cursor::new(line).at_end() { Ok(String::new()) } else { answer(line, number) }
    })
}
