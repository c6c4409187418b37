//! The laws, as checks of one input.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use crate::asm::listing::{self, Options};
use crate::asm::{Assembler, Format};
use crate::layout::{Layout, Record, Style};
use crate::object::Target;
use crate::{Arch, Instruction};

/// Checks that `instruction` comes back through its bytes, its text and its values.
pub fn check_instruction(instruction: &Instruction) -> Result<(), String> {
    let arch = instruction.arch();
    let first = instruction
        .operand(0)
        .map_or(Ok(*instruction), |operand| instruction.with_operand(0, operand));
    let ways = [
        ("bytes", arch.decode(&instruction.to_bytes())),
        ("text", arch.parse(&instruction.to_string())),
        ("values", instruction.to_statement().encode()),
        ("its first operand", first),
    ];
    match ways.into_iter().find(|(_, back)| back.as_ref() != Ok(instruction)) {
        Some((way, back)) => {
            Err(format!("{instruction:?} of {arch:?} comes back through {way} as {back:?}"))
        }
        None => Ok(()),
    }
}

/// Checks that `bytes`, whatever they are, come back through a listing.
pub fn check_bytes(arch: &'static Arch, bytes: &[u8]) -> Result<(), String> {
    arch.decoder(bytes)
        .filter_map(|it| it.instruction)
        .try_for_each(|it| check_instruction(&it))?;
    let mut text = Vec::new();
    listing::write_raw(arch, bytes, Options::default(), &mut text).map_err(|it| it.to_string())?;
    let text = String::from_utf8(text).map_err(|it| it.to_string())?;
    let assembler = Assembler::new().target(Target::new(arch).map_err(|it| it.to_string())?);
    match assembler.emit("listing", &text, Format::Raw).map(|it| it.output) {
        Ok(back) if back == bytes => Ok(()),
        back => Err(format!("{bytes:02x?} of {arch:?} are\n{text}and come back as {back:02x?}")),
    }
}

/// Checks that `value` comes back through its text in each style.
pub fn check_immediate(layout: &Layout, value: u64) -> Result<(), String> {
    Style::ALL.iter().try_for_each(|&style| {
        let text = layout.display(value, style).to_string();
        match layout.parse(&text) {
            Ok(back) if back == value => Ok(()),
            back => Err(format!(
                "{value} of `{}` is `{text}` and comes back as {back:?}",
                layout.name()
            )),
        }
    })
}

/// Checks that `record` comes back through its text.
pub fn check_record(record: &Record) -> Result<(), String> {
    match record.layout().builder([0; 3], &[]).parse(&record.to_string()) {
        Ok(back) if back == *record => Ok(()),
        back => Err(format!("{record:?} comes back as {back:?}")),
    }
}
