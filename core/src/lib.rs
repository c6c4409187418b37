//! The tables and the codec behind `isaform`, for any instruction set. Depend on `isaform`, which
//! offers all that is here. What is hidden from this manual is for that crate alone.
#![no_std]

extern crate alloc;

mod error;
pub mod expr;
pub mod high_bits;
#[doc(hidden)]
pub mod inst;
pub mod layout;
#[cfg(feature = "semantics")]
#[doc(hidden)]
pub mod semantics;
#[doc(hidden)]
pub mod syntax;
#[doc(hidden)]
pub mod table;
pub mod text;

pub use error::{Error, ErrorKind, Result, Span};
#[doc(inline)]
pub use inst::typed;
pub use inst::typed::{CodeBuilder, Label};
pub use inst::{
    Arch, Decoded, Decoder, Encoding, Fixup, FixupPlace, Instruction, Literal, Mnemonic, Opcode,
    PlacedOperand, Printed, Registry, Role, Statement,
};
pub use syntax::{Argument, List, LiteralSize, Modifier, Operand, Value};
pub use table::{Access, ByteOrder, Class, Half, Register, RegisterFile, Timing};
