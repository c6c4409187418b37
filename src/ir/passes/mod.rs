//! The built-in passes.

mod delays;
mod entry;
mod guarantees;
mod hazards;
mod schedule;
mod strip_waits;
mod vgpr_msb;
mod waits;

use alloc::boxed::Box;

pub use delays::Delays;
pub use entry::Entry;
pub use hazards::Hazards;
pub use schedule::Schedule;
pub use strip_waits::StripWaits;
pub use vgpr_msb::VgprMsb;
pub use waits::Waits;

use super::Pass;
use crate::Arch;

/// The name of each pass of the [`pipeline`], in the order in which they are meant to run.
pub const NAMES: &[&str] = &["strip-waits", "schedule", "waits", "vgpr-msb", "hazards", "delays"];

/// The names of the other built-in passes. These add work of their own, and so run only on request.
pub const ON_REQUEST: &[&str] = &["entry"];

/// The built-in pass of this name.
pub fn by_name(name: &str) -> Option<Box<dyn Pass>> {
    let passes: [Box<dyn Pass>; _] = [
        Box::new(Entry),
        Box::new(StripWaits),
        Box::new(Schedule),
        Box::new(Waits),
        Box::new(VgprMsb),
        Box::new(Hazards),
        Box::new(Delays),
    ];
    passes.into_iter().find(|pass| pass.name() == name)
}

/// The passes that keep the meaning of code, in order, less `delays` if `arch` has no such hints.
pub fn pipeline(arch: &Arch) -> impl Iterator<Item = Box<dyn Pass>> + use<> {
    let has_delays = arch.isa.pipeline.is_some_and(|model| model.delays.is_some());
    NAMES
        .iter()
        .filter(move |&&name| has_delays || name != Delays.name())
        .filter_map(|it| by_name(it))
}
