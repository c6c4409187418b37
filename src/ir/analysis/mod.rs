//! What `check`, the passes and the timeline share. `docs/waits.md` has the rules.

mod bit_set;
mod clock;
mod code;
mod costs;
mod counts;
mod dependences;
mod flow;
mod groups;
mod hazards;
mod in_flight;
mod liveness;
mod loops;
mod place;
#[cfg(feature = "run")]
pub mod queueing;
mod trip;
mod units;
mod waits;
mod windows;

use alloc::format;

pub use clock::Times;
pub(super) use clock::{Clock, View};
pub(super) use code::{Code, Site, SiteId};
pub(super) use costs::{Cost, Costs, Figures};
pub(super) use counts::{Counts, WaitForms};
pub(super) use dependences::{Dependences, Graph};
pub(super) use flow::{Facts, unite};
pub(super) use groups::Classifier;
pub(super) use hazards::{Breach, HazardAnalysis};
pub(super) use in_flight::{Guard, InFlight};
pub use liveness::Liveness;
pub use loops::{Loop, Loops};
pub(super) use place::{Edits, blank};
pub(super) use trip::{longest_trip, trips_to_settle};
pub(super) use units::Units;
pub(super) use waits::{Need, WaitAnalysis};
pub(super) use windows::Windows;

use crate::table::{Pipeline, Waits};
use crate::{Arch, Error, ErrorKind, Result, Span};

/// Which rules an analysis applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rules {
    /// Those whose breach is certainly a fault.
    Certain,
    /// Also those marked `strict`, and the worst case where the code does not say. Passes use these.
    Strict,
}

impl Rules {
    /// Whether a row of the definitions with this `strict` key applies.
    pub fn cover(self, is_strict: bool) -> bool {
        self == Self::Strict || !is_strict
    }

    /// The group that these rules put every instruction of `arch` in.
    pub fn group(self, arch: &Arch) -> u128 {
        arch.isa.pipeline.filter(|_| self == Self::Strict).map_or(0, |pipeline| pipeline.strict)
    }
}

/// The part of the model of `arch` that `part` picks, or an error that names it as `what`.
pub(super) fn model<T>(
    arch: &Arch,
    what: &str,
    part: impl FnOnce(&'static Pipeline) -> Option<T>,
) -> Result<T> {
    arch.isa.pipeline.and_then(|it| part(it)).ok_or_else(|| {
        let message = format!("the definitions of {arch} have no model of {what}");
        Error::new(ErrorKind::Unsupported, Span::default(), message)
    })
}

pub(super) fn wait_model(arch: &Arch) -> Result<&'static Waits> {
    model(arch, "wait counters", |pipeline| pipeline.waits.as_ref())
}

pub(super) fn hazard_model(arch: &Arch) -> Result<&'static Pipeline> {
    // Memory order is among the unchecked on every processor.
    let is_described = |it: &&Pipeline| !it.hazards.is_empty() || it.unchecked.len() > 1;
    model(arch, "hazards", |pipeline| Some(pipeline).filter(is_described))
}

/// The indices of the items that pass `test`, as a set of bits.
pub(super) fn set_of<T>(items: &[T], test: impl Fn(&T) -> bool) -> u32 {
    items.iter().rev().fold(0, |set, item| set << 1 | u32::from(test(item)))
}

/// The indices in a set of bits.
pub fn members(mut set: u32) -> impl Iterator<Item = u8> {
    core::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as u8);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// Whether a set of bits has this index.
pub(super) fn has(set: u32, place: u8) -> bool {
    set >> place & 1 != 0
}
