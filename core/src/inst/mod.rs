//! Instructions: decode, encode, parse, print, operands and effects. Nothing here knows any one
//! instruction set.

mod arch;
mod decode;
mod decode_cache;
mod edition;
mod effects;
mod encode;
mod few;
mod instruction;
mod legality;
mod list;
mod mismatch;
mod opcode;
mod pieces;
mod placed;
mod registry;
mod role;
mod statement;
mod text;

pub use arch::{Arch, Link, Relatives};
pub use decode::{Decoded, Decoder};
pub use decode_cache::DecodeCache;
pub use encode::{Fixup, FixupPlace};
pub use instruction::{Encoding, Instruction, Literal, PlacedOperand};
pub use opcode::{Mnemonic, Opcode};
pub use registry::Registry;
pub use role::Role;
pub use statement::Statement;
pub use text::{Printed, Speller};
