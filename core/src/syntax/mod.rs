//! The vocabulary of instruction syntax. Each file has one kind of piece, with both directions side
//! by side: text to value and back, value to bits and back.

mod bits;
mod coded;
mod constant;
mod mapping;
mod modifier;
mod modifier_slot;
mod number;
mod operand;
mod operand_slot;
mod register;
mod register_set;
mod speller;

pub(crate) use bits::{Bits, Misfit, Pending, Source};
pub(crate) use modifier::same_word;
pub use modifier::{Argument, List, Modifier};
pub use operand::{LiteralSize, Operand, Value};
pub(crate) use operand_slot::Printing;
pub use speller::{RegisterSpeller, Usual};

use crate::table::{Half, Register};
