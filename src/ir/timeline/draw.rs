//! A timeline as text.

use core::ops::Range;
use core::{fmt, ptr};

use super::Timeline;
use crate::ir::{Item, Times};

/// The most columns that a drawing gives to time.
const COLUMNS: u64 = 64;

impl fmt::Display for Timeline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let span = self.rows.last().map_or(0, |(_, last)| last.issue + 1).max(self.cycles);
        let scale = span.div_ceil(COLUMNS).max(1);
        let width = span.div_ceil(scale) as usize;
        writeln!(f, "  issue    done  stall  {:width$}   instruction", "")?;
        let mut rows = self.rows.iter().peekable();
        for item in self.blocks.iter().flat_map(|&block| &self.function.blocks[block].items) {
            if let Item::Label(label) = item {
                writeln!(f, "{:23}|{:width$}|  {}:", "", "", label.name.escape_debug())?;
            }
            let row = item.inst().and_then(|inst| rows.next_if(|row| ptr::eq(row.0, inst)));
            let Some((inst, times)) = row else { continue };
            write!(f, "{:7} {:7} {:6} |", times.issue, times.done, times.stall)?;
            for start in (0..width as u64).map(|column| column * scale) {
                f.write_str(mark(times, start..start + scale))?;
            }
            writeln!(f, "|  {inst}")?;
        }
        f.write_str("`.` stalled, `#` issuing, `+` holding a unit, `=` in flight; ")?;
        write!(f, "cycles in a column: {scale}\nbusy: issue {}", self.issuing())?;
        self.units().iter().try_for_each(|(unit, cycles)| write!(f, ", {unit} {cycles}"))?;
        writeln!(f, "; bound by {}", self.bound())?;
        let run = if self.is_loop { "one trip in the steady state" } else { "each block once" };
        write!(f, "total: {} cycles, {} of them stalled", self.cycles, self.stalls())?;
        write!(f, " (an estimate from the tables, for one wave and {run})")
    }
}

/// What an instruction does in the cycles of one column.
fn mark(times: &Times, column: Range<u64>) -> &'static str {
    let Times { stall, issue, done, issuing, .. } = *times;
    let held = times.holds().fold(issue, |end, (_, cycles)| end.max(cycles.end));
    let marks = [
        (issue..issue + u64::from(issuing), "#"),
        (issue..held, "+"),
        (issue..done, "="),
        (issue - stall..issue, "."),
    ];
    let meets = |it: &Range<u64>| it.start.max(column.start) < it.end.min(column.end);
    marks.iter().find(|(cycles, _)| meets(cycles)).map_or(" ", |(_, mark)| mark)
}
