//! Reading and writing the characters of assembly text.

mod cursor;
mod nearest;
mod number;

pub use cursor::Cursor;
pub(crate) use nearest::nearest;
pub use number::Number;
