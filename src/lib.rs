//! Describe an instruction set once, in TOML. Get its parser, printer, encoder and decoder, which
//! cannot disagree.
#![no_std]

extern crate alloc;
// The macro's output names this crate as any other user of it does.
extern crate self as isaform;
#[cfg(any(feature = "std", test))]
extern crate std;

#[cfg(feature = "std")]
pub mod asm;
pub mod data_layout;
#[cfg(feature = "std")]
pub mod diagnostics;
mod error;
pub mod expr;
pub mod high_bits;
mod inst;
#[cfg(feature = "std")]
pub mod ir;
pub mod layout;
#[cfg(feature = "std")]
pub mod object;
pub mod ptx;
mod syntax;
#[doc(hidden)]
pub mod table;
#[cfg(feature = "testing")]
pub mod testing;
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

// A module above takes the place of the folder with its name, and offers what that expands to.
mod defs {
    include!(concat!(env!("OUT_DIR"), "/defs.rs"));
}

pub use defs::*;
