//! The types that the compiler fills in.
//!
//! They are public only so that its output can name them from another crate. They are not part of
//! the stable API.
#![allow(missing_docs)]

mod behaviour;
mod code_object;
mod data_layout;
mod field;
mod high_bits;
mod ir;
mod isa;
mod layout;
mod modifier;
mod name_table;
mod object_contents;
mod operand;
mod ptx;
mod record;
mod screen;
mod shape;
mod short;
mod waits;
mod warnings;

pub use behaviour::Behaviour;
pub use code_object::*;
pub use data_layout::*;
pub use field::Field;
pub use high_bits::*;
pub use ir::*;
pub use isa::{Form, Isa, Row, WordMeaning};
pub use layout::*;
pub use modifier::{ModifierSlot, ModifierStyle, Pattern, Spelling, Usage};
pub use name_table::NameTable;
pub use object_contents::*;
pub use operand::{
    Branch, Choice, Codes, Constants, FloatFormat, Joint, Kind, Meaning, Number, OperandSlot,
    Presence, RegisterRun, Sign,
};
pub use ptx::*;
pub use record::*;
pub use screen::{Probe, Screen, Verdict};
pub use shape::{Condition, Format, Rule, Shape, Test};
pub use short::Short;
pub use waits::*;
pub use warnings::{FormWarning, Warnings};

pub use crate::{Access, Arch, Class, Half, Register, RegisterFile, Timing};
