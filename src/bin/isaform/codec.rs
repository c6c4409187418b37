//! `encode` and `decode`: one instruction a line, to hex and back.

use isaform::text::{self, Cursor, Hex};
use isaform::{Arch, Result};

use crate::io::{self, Input, Outcome};
use crate::target::TargetOptions;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    input: Input,
}

pub fn encode(options: &Options) -> Outcome {
    options.answer(|arch, line| Ok(Hex(arch.parse(line)?.to_bytes()).to_string()))
}

pub fn decode(options: &Options) -> Outcome {
    options.answer(|arch, line| Ok(arch.decode_exactly(&text::parse_hex(line)?)?.to_string()))
}

impl Options {
    /// A blank line or a comment gets a blank answer, so that line numbers still agree.
    fn answer(&self, answer: impl Fn(&'static Arch, &str) -> Result<String>) -> Outcome {
        let arch = self.target.resolve()?;
        io::answer_lines(self.input.text()?.lines(), |line| match Cursor::new(line).at_end() {
            true => Ok(String::new()),
            false => answer(arch, line),
        })
    }
}
