//! The figures in words, and as a page of text.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{self, Display, Write};

use super::{Argument, Info, KernelInfo, LoopInfo, Occupancy, Pace, Registers, Share, Workgroup};
use crate::amdgpu::ValueKind;

const WIDTH: usize = 100;
/// The column in which values start.
const VALUES: usize = 14;
/// Loops that lie deeper are not indented further.
const MAX_INDENT: usize = 12;

/// Text from an object, with an escape for each character that would not show as itself.
pub struct Plain<'a>(pub &'a str);

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.bytes().all(|it| matches!(it, b' '..=b'~')) {
            return f.write_str(self.0);
        }
        self.0.chars().try_for_each(|it| match it {
            ' '..='~' => f.write_char(it),
            _ => it.escape_debug().fmt(f),
        })
    }
}

pub fn counted<N: Display>(count: N, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

pub fn joined(items: impl IntoIterator<Item: Display>, separator: &str) -> String {
    items.into_iter().map(|it| it.to_string()).collect::<Vec<_>>().join(separator)
}

/// Such as `16 lds_load (8192 bytes)`.
impl Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.count, self.kind)?;
        self.bytes.iter().try_for_each(|&bytes| write!(f, " ({})", counted(bytes, "byte")))
    }
}

/// Such as `256 × 1 × 1` or `up to 1024 work-items`.
impl Display for Workgroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape {
            Some(shape) => f.write_str(&joined(shape, " × ")),
            None => write!(f, "up to {}", counted(self.items, "work-item")),
        }
    }
}

/// Such as `2 of 8 waves a SIMD, limited by vgprs`.
impl Display for Occupancy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} waves a SIMD", self.waves, self.most)?;
        match joined(self.limits(), " and ") {
            limits if limits.is_empty() => Ok(()),
            limits => write!(f, ", limited by {limits}"),
        }
    }
}

/// Such as `out@0x8: float*`, or with its kind and size where the type is not known.
impl Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{:#x}: ", Plain(self.name.as_deref().unwrap_or_default()), self.offset)?;
        match (&self.type_name, ValueKind(&self.kind)) {
            (Some(name), _) => Plain(name).fmt(f),
            (None, ValueKind::VALUE) => f.write_str(&counted(self.size, "byte")),
            (None, ValueKind(kind)) => Plain(kind).fmt(f),
        }
    }
}

/// Each argument, but only a count of the hidden ones and of those that share a name, as padding does.
fn listed(arguments: &[Argument]) -> Vec<String> {
    let (hidden, own): (Vec<_>, Vec<_>) = arguments.iter().partition(|it| it.is_hidden());
    let mut repeats = BTreeMap::<&str, usize>::new();
    own.iter().flat_map(|it| &it.name).for_each(|name| *repeats.entry(name).or_default() += 1);
    repeats.retain(|_, count| *count > 1);
    let single =
        own.iter().filter(|it| it.name.as_deref().is_none_or(|it| !repeats.contains_key(it)));
    let mut list: Vec<_> = single.map(ToString::to_string).collect();
    list.extend(repeats.iter().map(|(name, count)| format!("{count} named {}", Plain(name))));
    list.extend((!hidden.is_empty()).then(|| format!("{} hidden", hidden.len())));
    list
}

impl Pace {
    /// Such as `matrix 96%`, for each unit.
    pub(super) fn loads(&self) -> impl Iterator<Item = String> {
        let percent = |busy: u64| (100 * busy + self.cycles / 2) / self.cycles.max(1);
        self.units.iter().map(move |&(unit, busy)| format!("{unit} {}%", percent(busy)))
    }
}

impl Registers {
    /// Such as `v[3:7]`, for each run of registers that no instruction names.
    pub fn unnamed_runs(&self) -> impl Iterator<Item = String> {
        self.unnamed.iter().map(|run| match run.len() {
            1 => self.file.at(*run.start()).to_string(),
            _ => format!("{}[{}:{}]", self.file.prefix.as_str(), run.start(), run.end()),
        })
    }
}

impl LoopInfo {
    /// Its size and its pace, in a line.
    pub(super) fn summary(&self) -> String {
        let mut text = counted(self.instructions, "instruction");
        let trip: usize = self.mix.iter().map(|it| it.count).sum();
        if (1..self.instructions).contains(&trip) {
            _ = write!(text, ", {trip} on the longest way round");
        }
        text.extend((!self.is_natural).then_some(", several ways in"));
        if let Some(Pace { cycles, bound, .. }) = &self.pace {
            _ = write!(text, "; {} a trip, bound by {bound}", counted(cycles, "cycle"));
        }
        text
    }
}

impl KernelInfo {
    /// The figures of the whole, each with its name, as lists that a line may break between.
    pub(super) fn overview(&self) -> Vec<(&'static str, Vec<String>)> {
        let code = [counted(self.instructions, "instruction"), counted(self.code_bytes, "byte")];
        let mut rows = Vec::from([("code", code.into())]);
        if let Some(arguments) = &self.arguments {
            let mut list = listed(arguments);
            list.push(format!("{} in all", counted(self.argument_bytes, "byte")));
            rows.push(("arguments", list));
            rows.push(("workgroup", [self.workgroup.to_string()].into()));
        }
        rows.push(("lds", [counted(self.lds_bytes, "byte") + " a workgroup"].into()));
        rows.push(("scratch", [counted(self.scratch_bytes, "byte") + " a lane"].into()));
        if let Some(occupancy) = &self.occupancy {
            let mut text = occupancy.to_string();
            let others = occupancy.allowed_by.iter();
            let others = others.filter(|it| it.1 > occupancy.waves && it.1 < occupancy.most);
            others
                .for_each(|(resource, waves)| _ = write!(text, "; {resource} would allow {waves}"));
            rows.push(("occupancy", [text].into()));
        }
        rows
    }

    /// The totals that a compiler reports.
    pub(super) fn totals(&self) -> String {
        let (vgprs, sgprs) = (self.total_vgprs, self.total_sgprs);
        format!(
            "{vgprs} vgprs and {sgprs} sgprs in all, with any accumulators and reserved registers"
        )
    }

    fn write_registers(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n  registers   declared  used  live at peak  free at peak  never named")?;
        for it in &self.registers {
            let (name, Registers { declared, used, live, .. }) = (it.file.name(), it);
            let head = format!("  {name:11} {declared:8}  {used:4}  {live:12}  {:12}  ", it.free());
            write_list(f, &head, it.unnamed_runs())?;
        }
        writeln!(f, "  {}", self.totals())
    }

    fn write_loop(&self, f: &mut fmt::Formatter<'_>, index: usize) -> fmt::Result {
        let (it, is_hot) = (&self.loops[index], self.hot_loop == Some(index));
        let indent = "  ".repeat(1 + it.depth.min(MAX_INDENT));
        write!(f, "{indent}{}loop {}", if is_hot { "hot " } else { "" }, Plain(&it.label))?;
        it.source.iter().try_for_each(|source| write!(f, " ({})", Plain(source)))?;
        writeln!(f, ": {}", it.summary())?;
        if !it.mix.is_empty() {
            write_list(f, &format!("{indent}  mix    "), &it.mix)?;
        }
        match it.pace.as_ref().filter(|it| !it.units.is_empty()) {
            Some(pace) => write_list(f, &format!("{indent}  units  "), pace.loads()),
            None => Ok(()),
        }
    }
}

/// Writes `items` after `head`, with commas, and goes on below the first where a line is full.
fn write_list(
    f: &mut fmt::Formatter<'_>,
    head: &str,
    items: impl IntoIterator<Item: Display>,
) -> fmt::Result {
    let mut line = String::from(head);
    for (index, item) in items.into_iter().map(|it| it.to_string()).enumerate() {
        if index > 0 && line.len() + item.len() + 3 > WIDTH {
            writeln!(f, "{line},")?;
            line = " ".repeat(head.len());
        } else if index > 0 {
            line += ", ";
        }
        line += &item;
    }
    writeln!(f, "{}", line.trim_end())
}

impl Display for KernelInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "kernel {} ({}, {} lanes)", Plain(&self.name), self.arch.name(), self.lanes)?;
        for (name, items) in self.overview() {
            write_list(f, &format!("  {name:0$}", VALUES - 2), items)?;
        }
        if !self.registers.is_empty() {
            self.write_registers(f)?;
        }
        writeln!(f, "{}", if self.loops.is_empty() { "\n  no loops" } else { "" })?;
        (0..self.loops.len()).try_for_each(|index| self.write_loop(f, index))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "  note: {note}"))
    }
}

impl Display for Info {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&joined(&self.kernels, "\n"))
    }
}
