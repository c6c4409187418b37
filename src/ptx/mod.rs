//! PTX modifiers and operands as typed values, and a check of the statements that use them.
//!
//! ```
//! use isaform::ptx::{self, Cvt, Operand, Statement, Type};
//!
//! let statement = Statement::parse("cvt.rzi.ftz.s32.f32 %r1, %f2;")?;
//! assert_eq!(statement.value::<Cvt>().bits(), 0x12);
//! assert_eq!(statement.values::<Type>().last(), Some(".f32".parse()?));
//! assert!(matches!(statement.operands()[1], Operand::Register(it) if it.number() == 2));
//!
//! let errors = ptx::reprint("mov.b32 %r1, 0;\ncvt.rni.rzi.s32.f32 %r1, %f2;\n").unwrap_err();
//! assert_eq!(errors[0].message(), "`.rzi` is one too many after `.rni`");
//! # Ok::<(), isaform::Error>(())
//! ```

mod constant;
mod file;
mod modifier;
mod operand;
mod statement;

pub use file::reprint;
pub use modifier::Modifier;
pub use operand::{Address, Operand, Symbol};
pub use statement::Statement;

pub use crate::defs::ptx::*;
use crate::layout::Layout;
use crate::text::Cursor;

/// The layout called `name`, such as `cvt`.
pub fn layout(name: &str) -> Option<&'static Layout> {
    LAYOUTS.iter().copied().find(|layout| layout.is_named(name))
}

impl Mma {
    /// Whether matrix instructions of this version say `.aligned`.
    pub fn aligned(self) -> Aligned {
        Aligned::from_bits((self.version() >= TABLE.aligned_since).into()).unwrap_or_default()
    }
}

/// Skips blanks, line breaks and comments, and returns the next byte. 0 at the end of the text.
fn skip_space(cursor: &mut Cursor<'_>) -> u8 {
    loop {
        match cursor.peek() {
            _ if cursor.rest().is_empty() => return 0,
            b'\n' => cursor.advance(1),
            b'/' if cursor.byte(1) == b'/' => _ = cursor.take_while(|byte| byte != b'\n'),
            byte => return byte,
        }
    }
}

/// Whether `byte` can be part of a mnemonic with its modifiers, or of a name.
fn in_word(byte: u8) -> bool {
    Cursor::is_name_byte(byte) || byte == b'%'
}

/// Runs the examples of the manual's page.
#[cfg(doctest)]
#[doc = include_str!("../../docs/ptx.md")]
struct Manual;
