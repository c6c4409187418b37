//! Reading and writing the characters of assembly text.

mod cursor;
mod file;
mod hex;
mod line;
mod nearest;
mod number;

pub use cursor::Cursor;
pub use file::{check_line_breaks, is_objdump_output};
pub use hex::{Hex, parse_hex, parse_words};
pub use line::Line;
pub(crate) use line::{Out, small_number};
pub(crate) use nearest::nearest;
pub use number::Number;

/// The text in a file: UTF-8 unless a byte-order mark says otherwise.
///
/// A malformed byte becomes U+FFFD, which a comment may hold and nothing else accepts.
#[cfg(feature = "std")]
pub fn decode(bytes: &[u8]) -> alloc::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
