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
#[doc(hidden)]
pub use line::Out;
pub(crate) use line::small_number;
#[doc(hidden)]
pub use nearest::nearest;
pub use number::Number;
