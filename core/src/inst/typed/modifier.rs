//! Modifiers as types, so that the compiler knows which an instruction has.

use crate::{Arch, Argument, Instruction, List};

/// The type of one modifier, such as `Clamp`, `Offset` or `Scope`.
pub trait ModifierType: Sized {
    /// The word before its colon.
    const KEY: &'static str;

    /// What follows the colon.
    fn argument(self) -> Argument;

    /// The value that `argument` spells, if it spells one.
    fn from_argument(argument: Argument) -> Option<Self>;
}

/// Stands for the modifiers that some instructions of one architecture have.
pub trait ModifierSet {
    #[doc(hidden)]
    fn arch() -> &'static Arch;
}

/// Says that a [`ModifierSet`] has `T`.
#[diagnostic::on_unimplemented(
    message = "this instruction has no modifier `{T}`",
    label = "not among its modifiers"
)]
pub trait Takes<T> {}

impl Instruction {
    /// The value of a modifier, even one that its text leaves out for having the usual value.
    /// It is `None` for a flag that is not set, and for a modifier that this encoding lacks.
    pub fn modifier<T: ModifierType>(&self) -> Option<T> {
        let slot = self.shape.modifiers.iter().find(|slot| slot.keys.contains(&T::KEY))?;
        match slot.decode(self.bits).filter(|it| it.key == T::KEY)?.argument {
            Argument::Structured(bits) => T::from_argument(Argument::Integer(bits.cast_signed())),
            argument => T::from_argument(argument),
        }
    }
}

impl<const N: usize> From<[u8; N]> for List {
    fn from(items: [u8; N]) -> Self {
        const { assert!(N <= Self::CAPACITY, "a list has at most eight items") };
        Self::new(&items).unwrap_or_default()
    }
}
