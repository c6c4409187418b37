//! The figures as one page, with charts that link to the listing.
//!
//! It has no script: a link is an anchor, and a tooltip a title. All text from the object goes
//! through [`Text`], and the page's policy forbids scripts and requests besides.

mod graph;
mod listing;
mod pressure;
mod units;

use alloc::string::ToString;
use alloc::vec::Vec;
use core::fmt::{self, Display, Formatter};

use super::loops::Flow;
use super::program::{Program, Routine, offset_of};
use super::text::{Plain, counted, joined};
use super::{Info, KernelInfo, Registers};
use crate::ir::{Liveness, Timeline};

const STYLE: &str = include_str!("style.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
/// The width of a chart, in the units of its drawing.
const WIDTH: f64 = 720.0;
/// The room at the left of a chart for the names of its rows.
const MARGIN: f64 = 100.0;

/// Writes any text so that it stays text, in an element or in a quoted attribute.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let plain = Plain(self.0).to_string();
        let mut rest = &*plain;
        while let Some(at) = rest.find(['&', '<', '>', '"', '\'']) {
            write!(f, "{}&#{};", &rest[..at], rest.as_bytes()[at])?;
            rest = &rest[at + 1..];
        }
        f.write_str(rest)
    }
}

/// The `id` of a line of a kernel's listing.
#[derive(Clone, Copy)]
struct Anchor {
    kernel: usize,
    address: u64,
}

impl Display for Anchor {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "k{}-{:x}", self.kernel, self.address)
    }
}

pub struct Page<'a>(pub &'a Info);

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Info { kernels, program, .. } = self.0;
        let title = match &kernels[..] {
            [only] => only.name.clone(),
            _ => counted(kernels.len(), "kernel"),
        };
        writeln!(f, r#"<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">"#)?;
        writeln!(f, r#"<meta http-equiv="Content-Security-Policy" content="{POLICY}">"#)?;
        writeln!(f, r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#)?;
        writeln!(f, "<title>{}</title><style>\n{STYLE}</style></head><body>", Text(&title))?;
        if kernels.len() > 1 {
            write_index(f, kernels)?;
        }
        for (index, kernel) in kernels.iter().enumerate() {
            Section::new(index, kernel, program).write(f)?;
        }
        writeln!(f, "</body></html>")
    }
}

fn write_index(f: &mut Formatter<'_>, kernels: &[KernelInfo]) -> fmt::Result {
    write!(f, "<nav><h1>{} kernels</h1><table><tr><th>kernel<th>instructions", kernels.len())?;
    writeln!(f, "<th>vgprs<th>sgprs<th>LDS<th>scratch<th>occupancy<th>loops")?;
    for (index, it) in kernels.iter().enumerate() {
        write!(
            f,
            r##"<tr><td><a href="#k{index}">{}</a><td>{}"##,
            Text(&it.name),
            it.instructions
        )?;
        write!(
            f,
            "<td>{}<td>{}<td>{}<td>{}<td>",
            it.total_vgprs, it.total_sgprs, it.lds_bytes, it.scratch_bytes
        )?;
        it.occupancy.iter().try_for_each(|it| write!(f, "{}", it.waves))?;
        writeln!(f, "<td>{}", it.loops.len())?;
    }
    writeln!(f, "</table></nav>")
}

/// One kernel's part of the page.
struct Section<'a> {
    index: usize,
    kernel: &'a KernelInfo,
    program: &'a Program,
    routine: &'a Routine,
    flow: Flow<'a>,
    /// The offset of each instruction.
    offsets: Vec<u32>,
    /// For each file that is in use, how many registers are live before each instruction.
    pressures: Vec<(&'a Registers, Vec<u16>)>,
    /// One trip of each innermost loop by its index, and then of the hot loop.
    trips: Vec<(usize, Timeline<'a>)>,
}

impl<'a> Section<'a> {
    fn new(index: usize, kernel: &'a KernelInfo, program: &'a Program) -> Self {
        let routine = &program.routines[kernel.routine];
        let (flow, liveness) = (Flow::new(routine), Liveness::new(routine.arch, &routine.function));
        let in_use = kernel.registers.iter().filter(|it| it.used > 0);
        let is_minor = |&it: &usize| flow.loops[it].inner.is_empty() && Some(it) != kernel.hot_loop;
        let timed = (0..flow.loops.all().len()).filter(is_minor).chain(kernel.hot_loop);
        Self {
            offsets: routine.function.instructions().map(offset_of).collect(),
            pressures: in_use.map(|it| (it, liveness.pressure(it.file))).collect(),
            trips: timed.filter_map(|it| Some((it, flow.timeline(it)?))).collect(),
            index,
            kernel,
            program,
            routine,
            flow,
        }
    }

    fn anchor(&self, offset: u32) -> Anchor {
        Anchor { kernel: self.index, address: self.routine.address(offset) }
    }

    /// The class that colours what lies in the loop `index`.
    fn heat(&self, index: Option<usize>) -> &'static str {
        match index {
            None => "straight",
            hot if hot == self.kernel.hot_loop => "hot",
            Some(_) => "looped",
        }
    }

    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let KernelInfo { name, arch, lanes, notes, .. } = self.kernel;
        writeln!(
            f,
            r#"<section id="k{}"><div class="figures"><h1>{}</h1>"#,
            self.index,
            Text(name)
        )?;
        writeln!(f, "<dl><dt>processor<dd>{}, {lanes} lanes", Text(arch.name()))?;
        for (name, items) in self.kernel.overview() {
            match &items[..] {
                [many @ .., last] if many.len() > 8 => {
                    write!(f, "<dt>{name}<dd><details><summary>{}</summary>", Text(last))?;
                    writeln!(f, "{}</details>", joined(many.iter().map(|it| Text(it)), "<br>"))?;
                }
                _ => writeln!(f, "<dt>{name}<dd>{}", Text(&items.join(", ")))?,
            }
        }
        writeln!(f, "</dl>")?;
        notes
            .iter()
            .try_for_each(|note| writeln!(f, r#"<p class="note">Note: {}.</p>"#, Text(note)))?;
        self.write_loops(f)?;
        self.write_units(f)?;
        self.write_registers(f)?;
        self.write_pressure(f)?;
        self.write_graph(f)?;
        writeln!(f, "</div>")?;
        self.write_listing(f)?;
        writeln!(f, "</section>")
    }

    fn write_registers(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "<h2>Registers</h2><table><tr><th>file<th>declared<th>used<th>live at peak")?;
        writeln!(f, r#"<th>free at peak<th class="words">never named"#)?;
        for it in &self.kernel.registers {
            let peak = Anchor { kernel: self.index, address: it.peak };
            write!(f, "<tr><td>{}<td>{}<td>{}", Text(it.file.name()), it.declared, it.used)?;
            write!(f, r##"<td><a href="#{peak}">{}</a><td>{}"##, it.live, it.free())?;
            writeln!(f, r#"<td class="words">{}"#, Text(&joined(it.unnamed_runs(), ", ")))?;
        }
        writeln!(f, r#"</table><p class="hint">{}.</p>"#, self.kernel.totals())
    }

    fn write_loops(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "<h2>Loops</h2>")?;
        if self.kernel.loops.is_empty() {
            return writeln!(f, "<p>There are none.</p>");
        }
        write!(f, r#"<table class="loops"><tr><th>loop<th>instructions<th>cycles"#)?;
        writeln!(f, r#"<th class="words">bound by<th class="words">one trip"#)?;
        for (index, it) in self.kernel.loops.iter().enumerate() {
            let (heat, indent) = (self.heat(Some(index)), it.depth.min(graph::MAX_INDENT));
            write!(f, r#"<tr class="{heat}"><td style="text-indent:{indent}em">"#)?;
            write!(f, r##"<a href="#{}">{}</a>"##, self.anchor(it.offset), Text(&it.label))?;
            write!(f, "<td>{}<td>", it.instructions)?;
            it.pace.iter().try_for_each(|pace| write!(f, "{}", pace.cycles))?;
            write!(f, r#"<td class="words">"#)?;
            it.pace.iter().try_for_each(|pace| Text(&pace.bound.to_string()).fmt(f))?;
            writeln!(f, r#"<td class="words hint">{}"#, Text(&joined(&it.mix, ", ")))?;
        }
        writeln!(f, "</table>")
    }
}
