//! Describe an instruction set once, in TOML. Get its parser, printer, encoder and decoder, which
//! cannot disagree.
#![no_std]
#![allow(dead_code)]

extern crate alloc;
// The macro's output names this crate as any other user of it does.
extern crate self as isaform;
#[cfg(any(feature = "std", test))]
extern crate std;

mod error;
pub mod expr;
mod inst;
pub mod layout;
#[cfg(feature = "std")]
pub mod object;
mod syntax;
#[doc(hidden)]
pub mod table;
pub mod text;

pub use error::{Error, ErrorKind, Result, Span};
pub use inst::{
    Arch, Class, Decoded, Decoder, Encoding, Fixup, FixupPlace, Instruction, Literal, Mnemonic,
    Opcode, PlacedOperand, Printed, Statement, Timing,
};
pub use isaform_macros::define;
pub use syntax::{
    Access, Argument, Half, List, LiteralSize, Modifier, Operand, Register, RegisterFile, Value,
};

include!(concat!(env!("OUT_DIR"), "/defs.rs"));
