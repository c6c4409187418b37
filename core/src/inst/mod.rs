//! Instructions: decode, encode, parse, print, operands and effects. Nothing here knows any one
//! instruction set.

mod arch;
mod decode;
mod edition;
mod effects;
mod encode;
mod few;
mod instruction;
mod legality;
mod list;
mod mismatch;
mod opcode;
mod parse;
pub mod phrase;
mod pieces;
mod placed;
mod print;
mod registry;
mod rivals;
mod role;
mod statement;
mod trailer;
pub mod typed;

pub use arch::{Arch, Link, Relatives};
pub use decode::{Decoded, Decoder};
pub use encode::{Fixup, FixupPlace};
pub use instruction::{Encoding, Instruction, Literal, PlacedOperand};
pub use opcode::{Mnemonic, Opcode};
pub use print::{Printed, Speller};
pub use registry::Registry;
pub use role::Role;
pub use statement::Statement;
pub use trailer::{FORM, SPARE, UNCHECKED};
