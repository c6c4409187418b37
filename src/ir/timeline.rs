//! When each instruction issues and is done, as the tables' cycles have it.

use alloc::vec::Vec;
use core::fmt;

use super::analysis::{Clock, Times};
use super::{Function, Inst, Item};
use crate::Arch;

/// The most columns that a drawing gives to time.
const COLUMNS: u64 = 64;

/// An estimate for one wave that runs each block of a function once, in the order of the code.
///
/// Instructions issue in order. One stalls until the results that it reads are there, and a wait
/// until its counters have fallen. `Display` draws it.
///
/// ```
/// use isaform::gfx1250::ARCH;
/// use isaform::ir::{Module, Timeline};
///
/// let code = ["ds_load_b32 v1, v0", "v_mov_b32 v2, v1"].map(|line| ARCH.parse(line).unwrap());
/// let module = Module::from_instructions(code);
/// let timeline = Timeline::new(ARCH, &module.functions[0]);
/// assert_eq!((timeline.cycles(), timeline.stalls()), (57, 51));
/// ```
#[derive(Debug, Clone)]
pub struct Timeline<'a> {
    function: &'a Function,
    times: Vec<Times>,
    cycles: u64,
}

impl<'a> Timeline<'a> {
    /// The estimate for `function`.
    pub fn new(arch: &'static Arch, function: &'a Function) -> Self {
        let mut clock = Clock::new(arch);
        let times = function.instructions().map(|inst| clock.issue(inst)).collect();
        Self { function, times, cycles: clock.end }
    }

    /// How long it takes until all is done.
    pub fn cycles(&self) -> u64 {
        self.cycles
    }

    /// How many of those cycles an instruction was held back.
    pub fn stalls(&self) -> u64 {
        self.times.iter().map(|times| times.stall).sum()
    }

    /// Each instruction with its times.
    pub fn rows(&self) -> impl Iterator<Item = (&'a Inst, Times)> {
        self.function.instructions().zip(self.times.iter().copied())
    }
}

impl fmt::Display for Timeline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = self.cycles.div_ceil(COLUMNS).max(1);
        let width = self.cycles.div_ceil(scale) as usize;
        writeln!(f, "  issue    done  stall  {:width$}   instruction", "")?;
        let mut times = self.times.iter();
        for item in self.function.items() {
            if let Item::Label(label) = item {
                writeln!(f, "{:23}|{:width$}|  {}:", "", "", label.name.escape_debug())?;
            }
            let Some((inst, &Times { stall, issue, done })) =
                item.inst().and_then(|it| Some((it, times.next()?)))
            else {
                continue;
            };
            let busy = issue + u64::from(inst.issue);
            write!(f, "{issue:7} {done:7} {stall:6} |")?;
            for start in (0..width as u64).map(|column| column * scale) {
                let meets = |from: u64, to: u64| from.max(start) < to.min(start + scale);
                let marks = [(issue, busy, "#"), (busy, done, "="), (issue - stall, issue, ".")];
                f.write_str(marks.iter().find(|it| meets(it.0, it.1)).map_or(" ", |it| it.2))?;
            }
            writeln!(f, "|  {inst}")?;
        }
        writeln!(f, "`.` stalled, `#` issuing, `=` in flight; cycles in a column: {scale}")?;
        write!(f, "total: {} cycles, {} of them stalled", self.cycles, self.stalls())?;
        write!(f, " (an estimate from the tables, for one wave and each block once)")
    }
}
