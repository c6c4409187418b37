//! What the module `typed` of each folder of definitions is built on.
//!
//! The macro writes only names and tables there. All the code is here, once for every architecture.

mod builder;
mod constructor;
mod layout;
mod modifier;
mod source;
mod view;

pub use builder::{CodeBuilder, Label};
pub use constructor::{BranchTarget, Constructor, OperandType, Typed};
pub use layout::Code;
pub use modifier::{ModifierSet, ModifierType, Takes};
pub use source::Splice;
#[doc(hidden)]
pub use source::{Spliced, defined_labels};
#[doc(hidden)]
pub use view::{FromOperand, Operands, Variant};
