//! Debug information: line tables in both directions, call frames, and the unit that `-g` adds.
//!
//! `gimli` reads. The writers are here because they must keep the source's file numbers, which
//! `.debug_info` refers to, and its raw frame instructions. They give the bytes that LLVM does.

pub mod frames;
pub mod lines;
mod read_lines;
pub mod unit;
mod writer;

pub use writer::{Pointer, Writer, leb128};

use super::Section;

pub const LINES: &str = ".debug_line";
pub const LINE_STRINGS: &str = ".debug_line_str";
pub const DEBUG_FRAMES: &str = ".debug_frame";
pub const UNWIND_FRAMES: &str = ".eh_frame";

/// The sections that say nothing of where code is.
const WITHOUT_ADDRESSES: [&str; 4] =
    [".debug_abbrev", ".debug_str", ".debug_str_offsets", LINE_STRINGS];

impl Section {
    /// Whether only a debugger reads it.
    pub(crate) fn is_debug(&self) -> bool {
        self.name.starts_with(".debug_") && !self.is_loaded()
    }

    /// Whether it is debug information that holds addresses or sizes of code.
    pub(crate) fn describes_code(&self) -> bool {
        (self.is_debug() || self.name == UNWIND_FRAMES)
            && !self.data.is_empty()
            && !WITHOUT_ADDRESSES.contains(&&*self.name)
    }
}
