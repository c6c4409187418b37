//! Register files, their prefixes and their names.

use indexmap::IndexMap;

use super::model::{Register, RegisterFile};
use super::schema::{self, Schema};
use super::values::Values;
use crate::emit::{Shared, Short};
use crate::report::{Name, Report};

pub struct Registers {
    pub files: IndexMap<String, Shared<RegisterFile>>,
    /// In the order of the definitions, save that `acc` is tried before `a`.
    pub prefixes: Vec<(Short, Shared<RegisterFile>)>,
    /// Printed names and aliases.
    pub names: IndexMap<String, Register>,
}

impl Registers {
    pub fn resolve(schema: &Schema, report: &mut Report) -> Self {
        let mut all = Self { files: IndexMap::new(), prefixes: Vec::new(), names: IndexMap::new() };
        for (name, written) in &schema.registers.entries {
            let file = Shared::new(file(name, written, report));
            for prefix in &written.prefixes {
                if all.prefixes.iter().any(|(other, _)| other.0 == *prefix.get_ref()) {
                    report
                        .error(prefix.span(), format!("`{prefix}` already spells other registers"));
                }
                all.prefixes.push((Short(prefix.to_string()), file.clone()));
            }
            for (name, values) in written.names.iter().chain(&written.aliases) {
                let Some((index, count)) = place(name, values, written, report) else { continue };
                let register = Register { file: file.clone(), index, count, half: None };
                if all.names.insert(name.to_string(), register).is_some() {
                    report.error(name.span(), format!("`{name}` already spells another register"));
                }
            }
            all.files.insert(name.to_string(), file);
        }
        let others = all.prefixes.clone();
        all.prefixes.sort_by_key(|(prefix, _)| {
            others.iter().filter(|(other, _)| other.0.starts_with(&prefix.0)).count()
        });
        all
    }

    /// A register by one of its names, or a whole file by its own.
    pub fn find(&self, name: &Name, report: &mut Report) -> Option<Register> {
        let whole = || {
            let file = self.files.get(name.get_ref())?.clone();
            Some(Register { index: 0, count: file.count.try_into().ok()?, half: None, file })
        };
        let found = self.names.get(name.get_ref()).cloned().or_else(whole);
        found.or_else(|| report.fail(name.span(), format!("no register is named `{name}`")))
    }
}

fn file(name: &Name, written: &schema::RegisterFile, report: &mut Report) -> RegisterFile {
    for text in &written.prefixes {
        let bytes = text.get_ref().as_bytes();
        if !(1..=Short::CAPACITY).contains(&bytes.len())
            || !bytes.iter().all(u8::is_ascii_alphabetic)
        {
            report.error(text.span(), "a prefix is one to eight letters");
        }
    }
    for (count, &align) in &written.align {
        if count.get_ref().parse::<u8>().is_err() || !align.is_power_of_two() {
            report.error(count.span(), "`align` maps a number of registers to a power of two");
        }
    }
    let names = written.names.iter().filter_map(|(name, values)| {
        Some((name.to_string(), place(name, values, written, report)?))
    });
    RegisterFile {
        name: name.to_string(),
        prefix: Short(written.prefixes.first().map(ToString::to_string).unwrap_or_default()),
        count: written.count,
        halves: written.halves.clone(),
        names: names.collect(),
    }
}

fn place(
    name: &Name,
    values: &Values,
    file: &schema::RegisterFile,
    report: &mut Report,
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
