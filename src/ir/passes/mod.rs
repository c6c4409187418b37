//! The built-in passes.

use alloc::boxed::Box;

use super::Pass;

/// Every built-in pass, in the order in which they are meant to run.
pub fn all() -> impl Iterator<Item = Box<dyn Pass>> {
    let passes: [Box<dyn Pass>; _] = [];
    passes.into_iter()
}

/// The built-in pass of this name.
pub fn by_name(name: &str) -> Option<Box<dyn Pass>> {
    all().find(|pass| pass.name() == name)
}
