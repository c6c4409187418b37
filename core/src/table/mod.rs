//! The types that the compiler fills in. They are not part of the stable API.
#![allow(missing_docs)]

mod behaviour;
mod byte_order;
mod code_object;
mod data_layout;
mod dialect;
mod field;
mod high_bits;
mod image;
mod ir;
mod isa;
mod layout;
mod modifier;
mod object_contents;
mod operand;
mod phrase;
mod precheck;
mod ptx;
mod record;
mod register;
mod resources;
mod semantics;
mod shape;
mod stored;
mod waits;
mod warnings;

pub use behaviour::*;
pub use byte_order::*;
pub use code_object::*;
pub use data_layout::*;
pub use dialect::*;
pub use field::*;
pub use high_bits::*;
pub use image::*;
pub use ir::*;
pub use isa::*;
pub use layout::*;
pub use modifier::*;
pub use object_contents::*;
pub use operand::*;
pub use phrase::*;
pub use precheck::*;
pub use ptx::*;
pub use record::*;
pub use register::*;
pub use resources::*;
pub use semantics::*;
pub use shape::*;
pub use stored::{Packed, Packer, Pinned, Stored};
pub use waits::*;
pub use warnings::*;

pub use crate::text::{NameTable, Short};
