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
mod outline;
mod pieces;
mod placed;
mod role;
mod statement;
mod text;

pub use arch::Arch;
pub use decode::{Decoded, Decoder};
pub use effects::{Class, Timing};
pub use encode::{Fixup, FixupPlace};
pub use instruction::{Encoding, Instruction, Literal, PlacedOperand};
pub use opcode::{Mnemonic, Opcode};
pub use outline::Outline;
pub use role::Role;
pub use statement::Statement;
pub use text::Printed;
