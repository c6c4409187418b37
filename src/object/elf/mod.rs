//! ELF files to and from the model.

mod read;
mod read_relocations;
mod relocatable;
mod symbol;
mod write;

use alloc::format;
use alloc::string::String;

use object::{Endianness, LittleEndian};

use super::{Target, error};
use crate::{ByteOrder, ErrorKind, Result};

#[cfg(feature = "bundles")]
pub use read::{malformed, parse_header};
pub(super) use symbol::SymbolTable;
pub(super) use write::{Chunk, finish};

type Encoder = object::write::elf::Encoder<Endianness>;

/// The header of a file that the linker writes, and of a host's file that holds bundles.
pub type Header = object::elf::FileHeader64<LittleEndian>;

pub const ENDIAN: LittleEndian = LittleEndian;
pub const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
/// The size in bytes of an address in a file that the linker writes.
pub(super) const POINTER: usize = 8;
/// The section that a linker adds to fill the last page of what is read-only after loading.
pub(super) const RELRO_PADDING: &str = ".relro_padding";

/// For the files that the linker writes.
pub(super) fn encoder() -> Encoder {
    Encoder::new(Endianness::Little, true, object::elf::EM_NONE)
}

impl Target {
    fn encoder(&self) -> Encoder {
        let endian = match self.arch().byte_order() {
            ByteOrder::Little => Endianness::Little,
            ByteOrder::Big => Endianness::Big,
        };
        let is_64 = self.format.elf.address_size == 8;
        Encoder::new(endian, is_64, object::elf::Machine(self.format.machine))
    }
}

/// Fails if a file of this class has no room for `value`, which `what` names.
fn check_fits(elf: Encoder, value: u64, what: impl FnOnce() -> String) -> Result<()> {
    if elf.is_64() || matches!(value.cast_signed() >> 31, -1..=1) {
        return Ok(());
    }
    Err(error(ErrorKind::OutOfRange, format!("{} is {value:#x}, too much for ELF32", what())))
}

/// Whether a source can ask for this alignment.
fn is_alignment(bytes: u64) -> bool {
    u32::try_from(bytes).is_ok_and(u32::is_power_of_two)
}
