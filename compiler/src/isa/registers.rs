//! Register files, their prefixes and their names.

use indexmap::IndexMap;
use isaform_core::table::{Register, RegisterFile, Short};

use super::schema::{self, Schema};
use super::values::Values;
use crate::keep::{Keep, KeepAll, shared};
use crate::report::{Name, Report};

pub struct Registers {
    pub files: IndexMap<String, &'static RegisterFile>,
    /// In the order of the definitions, save that `acc` is tried before `a`.
    pub prefixes: Vec<(Short, &'static RegisterFile)>,
    /// Printed names and aliases.
    pub names: IndexMap<String, Register>,
}

impl Registers {
    pub fn resolve(schema: &Schema, report: &Report) -> Self {
        let mut all = Self { files: IndexMap::new(), prefixes: Vec::new(), names: IndexMap::new() };
        for (name, written) in &schema.registers.entries {
            let file = shared(file(name, written, report));
            for prefix in &written.prefixes {
                if all.prefixes.iter().any(|(other, _)| other.as_str() == prefix.get_ref()) {
                    report
                        .error(prefix.span(), format!("`{prefix}` already spells other registers"));
                }
                all.prefixes.push((short(prefix), file));
            }
            for (name, values) in written.names.iter().chain(&written.aliases) {
                let Some((index, count)) = place(name, values, written, report) else { continue };
                let register = Register { file, index, count, half: None };
                if all.names.insert(name.to_string(), register).is_some() {
                    report.error(name.span(), format!("`{name}` already spells another register"));
                }
            }
            all.files.insert(name.to_string(), file);
        }
        let others = all.prefixes.clone();
        all.prefixes.sort_by_key(|(prefix, _)| {
            others.iter().filter(|(other, _)| other.as_str().starts_with(prefix.as_str())).count()
        });
        all
    }

    /// A register by one of its names, or a whole file by its own.
    pub fn find(&self, name: &Name, report: &Report) -> Option<Register> {
        let whole = || {
            let file = *self.files.get(name.get_ref())?;
            Some(Register { index: 0, count: file.count.try_into().ok()?, half: None, file })
        };
        let found = self.names.get(name.get_ref()).copied().or_else(whole);
        found.or_else(|| {
            report.unknown("register", name, self.names.keys().chain(self.files.keys()))
        })
    }
}

fn file(name: &Name, written: &schema::RegisterFile, report: &Report) -> RegisterFile {
    for text in &written.prefixes {
        let bytes = text.get_ref().as_bytes();
        let letters = bytes.strip_prefix(b"$").or(bytes.strip_prefix(b"%")).unwrap_or(bytes);
        if !(1..=Short::CAPACITY).contains(&bytes.len())
            || !letters.iter().all(u8::is_ascii_alphabetic)
        {
            report
                .error(text.span(), "a prefix is one to eight letters, or `$` or `%` and letters");
        }
    }
    for (count, &align) in &written.align {
        if count.get_ref().parse::<u8>().is_err() || !align.is_power_of_two() {
            report.error(count.span(), "`align` maps a number of registers to a power of two");
        }
    }
    let names = written
        .names
        .iter()
        .filter_map(|(name, values)| Some((name.keep(), place(name, values, written, report)?)));
    RegisterFile {
        name: name.keep(),
        prefix: written.prefixes.first().map_or(Short::EMPTY, short),
        count: written.count,
        halves: written.halves.clone().map(|halves| halves.map(|it| it.keep())),
        names: names.keep_all(),
    }
}

/// As much of `text` as fits. Text that is too long has had its error.
pub fn short(text: &impl AsRef<str>) -> Short {
    let text = text.as_ref();
    Short::new(&text[..text.floor_char_boundary(Short::CAPACITY)])
}

fn place(
    name: &Name,
    values: &Values,
    file: &schema::RegisterFile,
    report: &Report,
) -> Option<(u16, u8)> {
    let range = values.range().filter(|&(first, last)| first <= last && last < file.count.into());
    let place = range.and_then(|(first, last)| {
        Some((first.try_into().ok()?, (last - first + 1).try_into().ok()?))
    });
    place.or_else(|| {
        report.fail(
            name.span(),
            format!("`{name}` is not within the file's {} registers", file.count),
        )
    })
}

impl schema::RegisterFile {
    /// What the first of `count` registers must be a multiple of.
    pub fn alignment(&self, count: u8) -> u16 {
        let reached = self
            .align
            .iter()
            .filter(|(from, _)| from.get_ref().parse().is_ok_and(|from: u8| from <= count));
        reached.map(|(_, &align)| align).max().unwrap_or(1)
    }
}
