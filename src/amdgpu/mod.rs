//! What only AMD's platform has: target ids, kernels and their descriptors, metadata and bundles.

#[cfg(feature = "bundles")]
pub mod bundle;
pub mod directives;
mod kernel;
pub mod listing;
pub mod magic;
pub mod metadata;
pub mod note;
mod target_id;

pub use kernel::{Excess, Kernel};
pub use metadata::Metadata;
