//! Statements whose operands and modifiers the compiler has checked.

use core::fmt;
use core::marker::PhantomData;
use core::ops::Deref;

use super::{Label, ModifierSet, ModifierType, Takes};
use crate::table::Kind;
use crate::{Arch, Modifier, Opcode, Operand, Register, Statement, Value};

/// Makes one instruction. Each folder's `typed` has an alias of it for each mnemonic.
///
/// `M` stands for its modifiers. `Usual` is a tuple of the types of its operands, and `Full`, if
/// some of those can be left out, is one of them all. `FORM` is the first of its forms, whose
/// signature it keeps to if `IS_PINNED`.
pub struct Constructor<M, Usual, Full, const FORM: u16, const IS_PINNED: bool>(
    PhantomData<(M, Usual, Full)>,
);

/// A [`Statement`] from a [`Constructor`]. Whether each value fits is known when it is encoded.
pub struct Typed<M> {
    statement: Statement,
    modifiers: PhantomData<fn() -> M>,
}

/// Where a branch goes: to a [`Label`], or a number of bytes from its own first byte.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BranchTarget(Value);

/// A type that a [`Constructor`] takes for an operand.
pub trait OperandType {
    #[doc(hidden)]
    fn operand_of(self, opcode: Opcode) -> Operand;
}

impl<M: ModifierSet> Typed<M> {
    fn new(form: u16, is_pinned: bool) -> Self {
        let (form, shape) = M::arch().form(form);
        let opcode = Opcode::from_row(M::arch(), form.row);
        let mut statement = Statement::new(opcode);
        if is_pinned {
            let [_, signature, both] = shape.names;
            let is_format = opcode.shapes().any(|other| other.names[0] == signature);
            statement.form = Some(if is_format { both } else { signature });
        }
        Self { statement, modifiers: PhantomData }
    }
}

impl<M> Typed<M> {
    #[inline]
    fn push(&mut self, operand: impl OperandType) {
        let operand = operand.operand_of(self.statement.mnemonic.opcode);
        self.statement.push_operand(operand, Default::default());
    }

    /// Adds a modifier. Their order is free.
    #[must_use]
    pub fn with<T: ModifierType>(mut self, modifier: T) -> Self
    where
        M: Takes<T>,
    {
        self.statement = self.statement.modifier(Modifier::new(T::KEY, modifier.argument()));
        self
    }

    /// The same for another processor, mode or edition, if that is of the same folder.
    pub fn on(self, arch: &'static Arch) -> Option<Self> {
        Some(Self { statement: self.statement.on(arch)?, ..self })
    }
}

impl Statement {
    pub(super) fn on(mut self, arch: &'static Arch) -> Option<Self> {
        self.mnemonic.opcode.row_in(arch)?;
        self.mnemonic.opcode.arch = arch;
        Some(self)
    }
}

/// The functions of a constructor with the operands in brackets, and then with each one more.
macro_rules! functions {
    ([$($done:tt)*]) => { functions!(@ $($done)*); };
    ([$($done:tt)*] $name:ident: $ty:ident $($rest:tt)*) => {
        functions!(@ $($done)*);
        functions!([$($done)* $name: $ty] $($rest)*);
    };
    (@ $($name:ident: $ty:ident)*) => {
        #[allow(clippy::too_many_arguments, clippy::new_ret_no_self, unused_mut)]
        impl<M: ModifierSet, $($ty: OperandType,)* Full, const FORM: u16, const IS_PINNED: bool>
            Constructor<M, ($($ty,)*), Full, FORM, IS_PINNED>
        {
            /// The instruction with these operands, in the order of its signature.
            pub fn new($($name: impl Into<$ty>),*) -> Typed<M> {
                let mut typed = Typed::new(FORM, IS_PINNED);
                $(typed.push($name.into());)*
                typed
            }
        }

        #[allow(clippy::too_many_arguments)]
        impl<M: ModifierSet, Usual, $($ty: OperandType,)* const FORM: u16, const IS_PINNED: bool>
            Constructor<M, Usual, Option<($($ty,)*)>, FORM, IS_PINNED>
        {
            /// As `new`, with the operands that may be left out.
            pub fn in_full($($name: impl Into<$ty>),*) -> Typed<M> {
                Constructor::<M, ($($ty,)*), (), FORM, IS_PINNED>::new($($name),*)
            }
        }
    };
}

functions!([]
    first: A second: B third: C fourth: D fifth: E sixth: F seventh: G eighth: H ninth: I tenth: J
    eleventh: K twelfth: L thirteenth: N fourteenth: O fifteenth: P sixteenth: Q
);

impl<M> Deref for Typed<M> {
    type Target = Statement;

    fn deref(&self) -> &Statement {
        &self.statement
    }
}

impl<M> From<Typed<M>> for Statement {
    fn from(typed: Typed<M>) -> Self {
        typed.statement
    }
}

impl<M> Clone for Typed<M> {
    fn clone(&self) -> Self {
        Self { statement: self.statement.clone(), modifiers: PhantomData }
    }
}

impl<M> fmt::Debug for Typed<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.statement.fmt(f)
    }
}

impl OperandType for Operand {
    fn operand_of(self, _: Opcode) -> Operand {
        self
    }
}

impl OperandType for Register {
    fn operand_of(self, _: Opcode) -> Operand {
        self.into()
    }
}

impl OperandType for i64 {
    fn operand_of(self, _: Opcode) -> Operand {
        self.into()
    }
}

impl OperandType for BranchTarget {
    fn operand_of(self, opcode: Opcode) -> Operand {
        let branch = opcode.shapes().find_map(|shape| match shape.slots.last()?.kind {
            Kind::Number { number } => number.branch,
            _ => None,
        });
        let (Value::Integer(bytes), Some(branch)) = (self.0, branch) else { return self.0.into() };
        match bytes.saturating_sub(branch.from) {
            distance if distance % branch.unit == 0 => (distance / branch.unit).into(),
            // The encoder refuses a fraction, and says what the field takes.
            distance => (distance as f64 / branch.unit as f64).into(),
        }
    }
}

impl From<Label> for BranchTarget {
    fn from(label: Label) -> Self {
        Self(label.into())
    }
}

impl From<i64> for BranchTarget {
    fn from(bytes: i64) -> Self {
        Self(bytes.into())
    }
}

impl From<i32> for BranchTarget {
    fn from(bytes: i32) -> Self {
        Self(bytes.into())
    }
}
