//! The chart of what holds each unit during one trip of a loop.

use alloc::format;
use alloc::vec::Vec;
use core::fmt::{self, Formatter};
use core::ops::Range;

use super::{MARGIN, Section, Text, WIDTH};
use crate::info::mix::Mixer;
use crate::info::program::offset_of;
use crate::info::text::counted;
use crate::ir::{Inst, Timeline};

const ROW: f64 = 20.0;
/// The room at the right for how busy each unit is.
const SHARES: f64 = 40.0;
/// The axis has at most so many marks.
const TICKS: u64 = 10;

impl Section<'_> {
    pub(super) fn write_units(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some((hot, others)) = self.trips.split_last() else { return Ok(()) };
        writeln!(f, "<h2>Units over time</h2>")?;
        for (index, trip) in [hot].into_iter().chain(others) {
            let Some(found) = self.kernel.loops.get(*index) else { continue };
            let (open, kind) = if *index == hot.0 { (" open", "hot loop") } else { ("", "loop") };
            let (label, summary) = (Text(&found.label), found.summary());
            writeln!(f, "<details{open}><summary>{kind} {label}: {}</summary>", Text(&summary))?;
            self.write_trip(f, trip)?;
            writeln!(f, "</details>")?;
        }
        Ok(())
    }

    fn write_trip(&self, f: &mut Formatter<'_>, trip: &Timeline<'_>) -> fmt::Result {
        let (cycles, mut rows) = (trip.cycles().max(1), trip.units());
        rows.push(("stalled", trip.stalls()));
        let bottom = rows.len() as f64 * ROW;
        let x = |cycle: u64| MARGIN + (WIDTH - MARGIN - SHARES) * cycle as f64 / cycles as f64;
        writeln!(f, r#"<svg class="units" viewBox="0 0 {WIDTH} {}">"#, bottom + 18.0)?;
        for (row, (name, busy)) in rows.iter().enumerate() {
            let (y, percent) = (row as f64 * ROW + 13.0, (100 * busy + cycles / 2) / cycles);
            write!(f, r#"<text x="0" y="{y}">{}</text>"#, Text(name))?;
            writeln!(f, r#"<text class="end" x="{WIDTH}" y="{y}">{percent}%</text>"#)?;
        }
        write!(f, r#"<text class="hint" x="0" y="{}">cycle</text>"#, bottom + 13.0)?;
        for tick in (0..=cycles).step_by(tick_step(cycles) as usize) {
            write!(f, r#"<path class="grid" d="M{:.1} 0V{bottom}"/>"#, x(tick))?;
            writeln!(
                f,
                r#"<text class="hint middle" x="{:.1}" y="{}">{tick}</text>"#,
                x(tick),
                bottom + 13.0
            )?;
        }
        let mut bar = |inst: &Inst, class: &str, row: usize, held: Range<u64>| {
            let text = self.routine.text(inst, |it| self.routine.label(it));
            let title =
                format!("{text}: {} from {}", counted(held.end - held.start, "cycle"), held.start);
            write!(f, r##"<a href="#{}" class="{}">"##, self.anchor(offset_of(inst)), Text(class))?;
            write!(f, "<title>{}</title>", Text(&title))?;
            for part in wrapped(held, cycles) {
                let (left, y) = (x(part.start), row as f64 * ROW + 2.0);
                let width = x(part.end) - left;
                write!(
                    f,
                    r#"<rect x="{left:.2}" y="{y}" width="{width:.2}" height="{}"/>"#,
                    ROW - 4.0
                )?;
            }
            writeln!(f, "</a>")
        };
        let mut mixer = Mixer::new(self.routine.arch, self.kernel.lanes);
        for (inst, times) in trip.rows() {
            for (unit, held) in times.holds() {
                let row = rows.iter().position(|it| it.0 == unit);
                row.into_iter()
                    .try_for_each(|row| bar(inst, mixer.family(inst), row, held.clone()))?;
            }
            if times.stall > 0 {
                let start = (times.issue + cycles - times.stall % cycles) % cycles;
                bar(inst, "stall", rows.len() - 1, start..start + times.stall)?;
            }
        }
        writeln!(f, "</svg>")
    }
}

/// What runs past the end of a trip shows at its start, where the trip before has left the same.
fn wrapped(held: Range<u64>, cycles: u64) -> Vec<Range<u64>> {
    let start = held.start % cycles;
    let end = start + (held.end - held.start).min(cycles);
    [start..end.min(cycles), 0..end.saturating_sub(cycles)]
        .into_iter()
        .filter(|it| !it.is_empty())
        .collect()
}

/// 1, 2 or 5 times a power of ten.
fn tick_step(cycles: u64) -> u64 {
    let mut steps =
        (0..u64::MAX.ilog10()).flat_map(|power| [1, 2, 5].map(|it| it * 10u64.pow(power)));
    steps.find(|step| cycles / step <= TICKS).unwrap_or(cycles)
}
