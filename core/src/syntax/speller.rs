//! How the printer writes a register.

use core::fmt;

use super::Register;
use crate::text::Out;

/// The printer is generic in this, so that [`Usual`] costs nothing.
pub trait RegisterSpeller: Copy {
    /// Whether registers are written as they print themselves, which the printer has a short cut for.
    const IS_USUAL: bool;

    /// Writes the register that an operand holds. With its high bits, it is `real`.
    fn register(self, held: Register, real: Register, out: &mut impl Out) -> fmt::Result;
}

/// As the definitions spell them.
#[derive(Clone, Copy)]
pub struct Usual;

impl RegisterSpeller for Usual {
    const IS_USUAL: bool = true;

    #[inline(always)]
    fn register(self, held: Register, _: Register, out: &mut impl Out) -> fmt::Result {
        held.print(out)
    }
}
