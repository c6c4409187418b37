//! Machine code and code objects as source that assembles back to the same bytes.
//!
//! ```
//! use isaform::asm::listing::{self, Options};
//!
//! let code = [0x00, 0x00, 0x80, 0xbf, 0xfe, 0xff, 0xa0, 0xbf];
//! let mut text = Vec::new();
//! listing::write_raw(isaform::gfx1250::ARCH, &code, Options::default(), &mut text)?;
//! assert_eq!(text, b".L0:\n\ts_nop 0\n\ts_branch .L0\n");
//! # Ok::<(), std::io::Error>(())
//! ```

pub(crate) mod annotations;
mod code;
mod data;
pub(crate) mod declarations;
mod find_labels;
mod high_notes;
mod lines;
pub(crate) mod names;
mod outline;
mod pins;
mod printer;
pub(crate) mod program;
mod symbolic;
mod text_cache;
pub(crate) mod warning;

use std::io;

pub use warning::Warning;

use self::annotations::Annotations;
use self::printer::Printer;
use self::warning::Warnings;
use crate::Arch;
use crate::object::{Object, Target};

/// What a listing shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Writes only what `llvm-mc` reads. Anything else becomes data, with its text in a comment.
    pub portable: bool,
    /// Shows each instruction's address in a comment.
    pub addresses: bool,
    /// Shows each instruction's words in a comment.
    pub bytes: bool,
    /// Where raw code is loaded. An object has its own addresses.
    pub origin: Option<u64>,
    /// Decodes and prints every instruction anew. It is for tests, and changes only the speed.
    #[doc(hidden)]
    pub is_uncached: bool,
}

/// Writes a listing of bare code, whatever its bytes are. It is streamed, so `out` needs no buffer.
pub fn write_raw(
    arch: &'static Arch,
    code: &[u8],
    options: Options,
    out: &mut dyn io::Write,
) -> io::Result<alloc::vec::Vec<Warning>> {
    let mut warnings = Warnings::default();
    let label = arch.dialect().map_or(".L", |dialect| dialect.label);
    let mut annotations = Annotations::new(code, None, label.into());
    (annotations.address, annotations.labels.origin) = [options.origin.unwrap_or(0); 2].into();
    find_labels::in_code(arch, 0..code.len(), options, &mut annotations, &mut warnings);
    let mut printer = Printer::new(arch, options, out, warnings);
    if let Some(target) = Target::new(arch).ok().filter(|_| !arch.is_in_usual_edition()) {
        printer.out.push_str(&printer.platform.target_lines(&target, false));
    }
    if let Some(address) = options.origin {
        let directive = arch.dialect().map_or(".origin", |dialect| dialect.spelling(".origin"));
        let hex = printer.hex_prefix;
        printer.line(format_args!("\t{directive} {hex}{address:x}"));
    }
    let mut section = printer.section(annotations);
    section.code(arch, 0..code.len())?;
    section.finish(code.len() as u64);
    printer.finish()
}

/// Writes a listing of a whole object. It is streamed, so `out` needs no buffer.
pub fn write_object(
    object: &Object,
    options: Options,
    out: &mut dyn io::Write,
) -> io::Result<alloc::vec::Vec<Warning>> {
    let mut warnings = Warnings::default();
    let (mut object, lines) = lines::separate(object, &mut warnings);
    // Other assemblers know only the edition that the target id names.
    let named =
        object.target.named_edition().filter(|&it| Some(it) != object.target.arch().edition());
    if let Some(Ok(target)) =
        named.filter(|_| options.portable).map(|it| object.target.with_encodings(it))
    {
        object.to_mut().target = target;
    }
    let mut printer = Printer::new(object.target.arch(), options, out, warnings);
    program::write(&object, &lines, &mut printer)?;
    printer.finish()
}
