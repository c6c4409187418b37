//! ELF files to and from the model.

mod read;
mod relocatable;
mod symbol;
mod write;

use object::LittleEndian;
use object::write::elf::Encoder;

#[cfg(feature = "bundles")]
pub use read::{malformed, parse_header};
pub(super) use symbol::SymbolTable;
pub(super) use write::{Chunk, finish};

pub type Header = object::elf::FileHeader64<LittleEndian>;

pub const ENDIAN: LittleEndian = LittleEndian;
pub const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
/// The size of an address, in bytes.
pub(super) const POINTER: usize = 8;
/// The section that a linker adds to fill the last page of what is read-only after loading.
pub(super) const RELRO_PADDING: &str = ".relro_padding";

pub(super) fn encoder() -> Encoder<LittleEndian> {
    Encoder::new(ENDIAN, true, object::elf::EM_NONE)
}

/// Whether a source can ask for this alignment.
fn is_alignment(bytes: u64) -> bool {
    u32::try_from(bytes).is_ok_and(u32::is_power_of_two)
}
