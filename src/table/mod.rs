//! The types that [`define!`](crate::define) fills in.
//!
//! They are public only so that its output can name them from another crate. They are not part of
//! the stable API.
#![allow(missing_docs)]

mod code_object;
mod field;
mod layout;
mod name_table;
mod record;

pub use code_object::*;
pub use field::Field;
pub use layout::*;
pub use name_table::NameTable;
pub use record::*;
