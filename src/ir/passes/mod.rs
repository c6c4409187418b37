//! The built-in passes.

mod delays;
mod hazards;
mod strip_waits;
mod waits;

use alloc::boxed::Box;

pub use delays::Delays;
pub use hazards::Hazards;
pub use strip_waits::StripWaits;
pub use waits::Waits;

use super::Pass;

/// Every built-in pass, in the order in which they are meant to run.
pub fn all() -> impl Iterator<Item = Box<dyn Pass>> {
    let passes: [Box<dyn Pass>; _] =
        [Box::new(StripWaits), Box::new(Waits), Box::new(Hazards), Box::new(Delays)];
    passes.into_iter()
}

/// The built-in pass of this name.
pub fn by_name(name: &str) -> Option<Box<dyn Pass>> {
    all().find(|pass| pass.name() == name)
}
