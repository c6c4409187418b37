//! The chart of live registers along the code.

use alloc::vec::Vec;
use core::cmp::Reverse;
use core::fmt::{self, Formatter};

use super::{MARGIN, Section, Text, WIDTH};
use crate::info::Registers;

/// Longer code has several instructions in a column, which shows the highest of them.
const COLUMNS: usize = 310;
const HEIGHT: f64 = 64.0;
const GAP: f64 = 14.0;
/// The height of the strip that marks the loops.
const STRIP: f64 = 8.0;

impl Section<'_> {
    pub(super) fn write_pressure(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some((&first, &last)) = self.offsets.first().zip(self.offsets.last()) else {
            return Ok(());
        };
        let bottom = self.pressures.len() as f64 * (HEIGHT + GAP);
        writeln!(f, "<h2>Register pressure</h2>")?;
        writeln!(f, r#"<svg class="pressure" viewBox="0 0 {WIDTH} {}">"#, bottom + STRIP + 24.0)?;
        for (row, (registers, live)) in self.pressures.iter().enumerate() {
            self.write_file(f, registers, live, GAP + row as f64 * (HEIGHT + GAP))?;
        }
        self.write_strip(f, bottom + 4.0)?;
        let ([first, last], y) =
            ([first, last].map(|it| self.routine.address(it)), bottom + STRIP + 18.0);
        write!(f, r#"<text class="hint" x="{MARGIN}" y="{y}">{first:#x}</text>"#)?;
        writeln!(f, r#"<text class="hint end" x="{WIDTH}" y="{y}">{last:#x}</text></svg>"#)
    }

    /// How far right the instruction with this index is.
    fn x_of_point(&self, point: usize) -> f64 {
        MARGIN + (WIDTH - MARGIN) * point as f64 / self.offsets.len() as f64
    }

    fn write_file(
        &self,
        f: &mut Formatter<'_>,
        registers: &Registers,
        live: &[u16],
        top: f64,
    ) -> fmt::Result {
        let (name, declared) = (Text(registers.file.name()), registers.declared);
        let y = |count: u16| {
            top + HEIGHT * (1.0 - f64::from(count) / f64::from(declared.max(registers.live).max(1)))
        };
        write!(f, r#"<text x="0" y="{}">{name}</text>"#, top + HEIGHT / 2.0)?;
        write!(
            f,
            r#"<text class="hint end" x="{}" y="{:.1}">{declared}</text>"#,
            MARGIN - 6.0,
            y(declared) + 4.0
        )?;
        write!(f, r#"<text class="hint end" x="{}" y="{}">0</text>"#, MARGIN - 6.0, top + HEIGHT)?;
        writeln!(f, r#"<path class="limit" d="M{MARGIN} {:.1}H{WIDTH}"/>"#, y(declared))?;
        let size = live.len().div_ceil(COLUMNS);
        let columns = live.chunks(size).zip((0..).step_by(size)).filter_map(|(counts, start)| {
            let (point, &count) = (start..).zip(counts).min_by_key(|it| Reverse(*it.1))?;
            Some((start..start + counts.len(), point, count))
        });
        let columns: Vec<_> = columns.collect();
        write!(f, r#"<path class="area" d="M{MARGIN} {}"#, top + HEIGHT)?;
        for (points, _, count) in &columns {
            write!(f, "V{:.1}H{:.1}", y(*count), self.x_of_point(points.end))?;
        }
        writeln!(f, r#"V{}z"/>"#, top + HEIGHT)?;
        for (points, point, count) in columns {
            let (anchor, x) = (self.anchor(self.offsets[point]), self.x_of_point(points.start));
            let width = self.x_of_point(points.end) - x;
            write!(
                f,
                r##"<a href="#{anchor}"><title>{count} live at {:#x}</title>"##,
                anchor.address
            )?;
            writeln!(
                f,
                r#"<rect class="column" x="{x:.1}" y="{top}" width="{width:.1}" height="{HEIGHT}"/></a>"#
            )?;
        }
        Ok(())
    }

    /// Marks the blocks that lie in loops.
    fn write_strip(&self, f: &mut Formatter<'_>, y: f64) -> fmt::Result {
        write!(f, r#"<text class="hint" x="0" y="{}">loops</text>"#, y + STRIP)?;
        let blocks = self.routine.function.blocks.iter().enumerate();
        let blocks =
            blocks.map(|(block, it)| (self.flow.loops.innermost(block), it.instructions().count()));
        let mut point = 0;
        for run in Vec::from_iter(blocks).chunk_by(|a, b| a.0 == b.0) {
            let x = self.x_of_point(point);
            point += run.iter().map(|it| it.1).sum::<usize>();
            let Some(found) = run[0].0.and_then(|it| self.kernel.loops.get(it)) else { continue };
            let (heat, width) = (self.heat(run[0].0), (self.x_of_point(point) - x).max(1.0));
            write!(
                f,
                r##"<a href="#{}"><title>{}</title>"##,
                self.anchor(found.offset),
                Text(&found.label)
            )?;
            writeln!(
                f,
                r#"<rect class="span {heat}" x="{x:.1}" y="{y}" width="{width:.1}" height="{STRIP}"/></a>"#
            )?;
        }
        Ok(())
    }
}
