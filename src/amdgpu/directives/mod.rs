//! The directives of AMD's assembly language.

mod function_info;
mod kernel;
mod review;
mod target;

pub use function_info::FunctionInfos;
pub use kernel::{MetadataBlock, PendingRecord};
pub use target::initial_target;
