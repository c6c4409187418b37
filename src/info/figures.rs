//! A kernel's descriptor, metadata and figures as named values, so that two can be compared.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::text::{Plain, counted, joined};
use super::{KernelInfo, LoopInfo, Share};
use crate::object::{Kernel, Metadata, Object};
use crate::table::Shown;

/// The keys of a kernel's metadata that its name or other figures stand for.
const SKIPPED_KEYS: [&str; 3] = [".name", ".symbol", ".args"];

#[derive(Default)]
pub struct Figures(pub Vec<(String, String)>);

impl Figures {
    pub fn add(&mut self, name: impl Into<String>, value: impl ToString) {
        self.0.push((name.into(), value.to_string()));
    }

    /// Each field once, less the distance to the code.
    pub fn add_descriptor(&mut self, object: &Object, kernel: &Kernel<'_>) {
        let (record, layout) = (kernel.descriptor(), kernel.descriptor().layout());
        let rows = layout.rows.iter().zip(layout.fields());
        let rows = rows.filter(|(row, _)| row.shown != Shown::Never && row.width > 0);
        let rows = rows.filter(|(row, _)| row.name != object.target.format.kernels.entry);
        let unnamed = (0..layout.size()).filter(|&byte| layout.reserved[byte] != 0);
        let unnamed = unnamed.filter_map(|byte| layout.field(&format!("reserved_{byte}")));
        for field in rows.map(|it| it.1).chain(unnamed) {
            self.add(format!("descriptor {}", field.name()), record.get(field));
        }
    }

    pub fn add_metadata(&mut self, entry: &Metadata) {
        let Metadata::Map(entries) = entry else { return };
        for (key, value) in entries {
            if key.as_str().is_none_or(|key| !SKIPPED_KEYS.contains(&key)) {
                self.add(format!("metadata {}", inline(key)), inline(value));
            }
        }
    }

    pub fn add_kernel(&mut self, kernel: &KernelInfo) {
        for argument in kernel.arguments.iter().flatten() {
            let names = [&argument.name, &argument.type_name].into_iter().flatten();
            let words = names.chain([&argument.kind]).map(|it| Plain(it).to_string());
            let value = joined(words.chain([counted(argument.size, "byte")]), ", ");
            self.add(format!("argument at {:#x}", argument.offset), value);
        }
        self.add("instructions", kernel.instructions);
        self.add("code bytes", kernel.code_bytes);
        for registers in &kernel.registers {
            self.add(format!("{}s used", registers.file.name()), registers.used);
            self.add(format!("{}s live at peak", registers.file.name()), registers.live);
        }
        if let Some(occupancy) = &kernel.occupancy {
            self.add("occupancy", occupancy.waves);
            let limits = Some(joined(occupancy.limits(), " and ")).filter(|it| !it.is_empty());
            limits.into_iter().for_each(|it| self.add("occupancy limited by", it));
        }
        self.add("loops", kernel.loops.len());
    }

    /// Of a loop that the other kernel lacks, only the main figures are worth a line.
    pub fn add_loop(&mut self, label: &str, figures: &LoopInfo, is_paired: bool) {
        let name = |what: &str| format!("loop {} {what}", Plain(label));
        self.add(name("instructions"), figures.instructions);
        if let Some(pace) = &figures.pace {
            self.add(name("cycles"), pace.cycles);
            self.add(name("bound by"), pace.bound);
        }
        for Share { kind, count, bytes } in figures.mix.iter().filter(|_| is_paired) {
            self.add(name(kind), count);
            bytes.iter().for_each(|bytes| self.add(name(&format!("{kind} bytes")), bytes));
        }
    }
}

/// A value of the metadata, on one line.
fn inline(value: &Metadata) -> String {
    match value {
        Metadata::Signed(it) => it.to_string(),
        Metadata::Unsigned(it) => it.to_string(),
        Metadata::Nil => "null".into(),
        Metadata::Bool(it) => it.to_string(),
        Metadata::Float(it) => it.to_string(),
        Metadata::String(it) => Plain(it).to_string(),
        Metadata::List(items) => format!("[{}]", joined(items.iter().map(inline), ", ")),
        Metadata::Map(entries) => {
            let entries =
                entries.iter().map(|(key, it)| format!("{}: {}", inline(key), inline(it)));
            format!("{{{}}}", joined(entries, ", "))
        }
    }
}
