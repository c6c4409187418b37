//! Reading and writing the characters of assembly text.

mod cursor;
mod file;
mod hex;
mod line;
mod name_table;
mod number;
mod short;

pub use cursor::Cursor;
pub use file::{check_line_breaks, is_objdump_output};
pub use hex::{Hex, parse_hex, parse_words};
pub use line::Line;
#[doc(hidden)]
pub use line::Out;
pub(crate) use line::small_number;
#[doc(hidden)]
pub use name_table::NameTable;
pub use number::Number;
#[doc(hidden)]
pub use short::Short;

#[doc(hidden)]
pub use crate::error::nearest;
