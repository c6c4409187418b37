//! `encode` and `decode`: one instruction a line, to hex and back.

use isaform::Result;
use isaform::text::{self, Cursor, Hex};

use crate::hex::HexOptions;
use crate::io::{self, Failure, Input, Outcome};
use crate::target::TargetOptions;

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
    answer(&options.read()?, |line| Ok(Hex(arch.parse(line)?.to_bytes()).to_string()))
}

pub fn decode(DecodeOptions { common, hex }: &DecodeOptions) -> Outcome {
    let (arch, text) = (common.target.resolve()?, common.read()?);
    let outcome =
        answer(&text, |line| Ok(arch.decode_exactly(&hex.read(arch, line)?)?.to_string()));
    // One note is enough, since a file is all bytes or all words.
    let mut lines = text.lines().zip(1..).filter(|_| !hex.words);
    if let Some((doubt, line)) = lines.find_map(|(it, line)| Some((hex.doubt(arch, it)?, line))) {
        io::remark("note", format!("{}:{line}: {doubt}", common.input.name().display()));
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

/// A blank line or a comment gets a blank answer, so that line numbers still agree.
fn answer(text: &str, answer: impl Fn(&str) -> Result<String>) -> Outcome {
    io::answer_lines(text.lines(), |line| match Cursor::new(line).at_end() {
        true => Ok(String::new()),
        false => answer(line),
    })
}
