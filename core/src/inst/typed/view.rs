//! Reads an instruction for a folder's `View`: which variant it is, and each operand by its type.

use crate::{Arch, Instruction, Operand, Register, Value};

/// Which forms a variant of a `View` stands for.
#[derive(Debug, Clone, Copy)]
pub struct Variant {
    pub row: u16,
    /// How many operands they have.
    pub operands: u16,
    /// One of them, if they are only those with its signature.
    pub pinned: Option<u16>,
    /// Its place in the `View`'s lists.
    pub index: u16,
}

impl Variant {
    const NOT_PINNED: u16 = u16::MAX;

    pub fn pack(self) -> [[u8; 2]; 4] {
        let pinned = self.pinned.unwrap_or(Self::NOT_PINNED);
        [self.row, self.operands, pinned, self.index].map(u16::to_le_bytes)
    }

    fn unpack(words: &[[u8; 2]; 4]) -> Self {
        let [row, operands, pinned, index] = words.map(u16::from_le_bytes);
        Self { row, operands, pinned: Some(pinned).filter(|&it| it != Self::NOT_PINNED), index }
    }

    /// The index of the variant of `instruction`. `table` has those of `arch`, in the order of rows.
    pub fn find(table: &[u8], arch: &Arch, instruction: &Instruction) -> Option<usize> {
        let row = instruction.opcode().row_in(arch).filter(|_| instruction.partner().is_none())?;
        let (table, shape) = (table.as_chunks().0.as_chunks().0, instruction.shape);
        let first = table.partition_point(|it| usize::from(Self::unpack(it).row) < row);
        let own = table[first..].iter().map(Self::unpack);
        let found = own.take_while(|it| usize::from(it.row) == row).find(|it| {
            usize::from(it.operands) == shape.slots.len()
                && it.pinned.is_none_or(|it| instruction.arch.form(it).1.names[1] == shape.names[1])
        });
        found.map(|it| it.index.into())
    }
}

/// A type that a `View` has for an operand.
pub trait FromOperand: Sized {
    fn from_operand(operand: Operand) -> Option<Self>;

    /// What stands for an operand that the text leaves out.
    fn absent() -> Option<Self> {
        None
    }
}

/// The operands of an instruction, one after the other.
#[derive(Debug)]
pub struct Operands<'a> {
    instruction: &'a Instruction,
    next: usize,
}

impl<'a> Operands<'a> {
    pub fn of(instruction: &'a Instruction) -> Self {
        Self { instruction, next: 0 }
    }

    #[inline]
    pub fn read<T: FromOperand>(&mut self) -> Option<T> {
        let (shape, bits) = (self.instruction.shape, self.instruction.bits);
        let slot = shape.slots.get(self.next)?;
        self.next += 1;
        if slot.is_optional() && shape.omits_optional(bits) {
            return T::absent();
        }
        T::from_operand(slot.selected(bits)?.decode(&self.instruction.source(shape))?)
    }
}

impl FromOperand for Operand {
    fn from_operand(operand: Operand) -> Option<Self> {
        Some(operand)
    }
}

impl FromOperand for Register {
    fn from_operand(operand: Operand) -> Option<Self> {
        operand.register()
    }
}

impl FromOperand for i64 {
    fn from_operand(operand: Operand) -> Option<Self> {
        if let Value::Integer(value) = operand.value { Some(value) } else { None }
    }
}

impl<T: FromOperand> FromOperand for Option<T> {
    fn from_operand(operand: Operand) -> Option<Self> {
        T::from_operand(operand).map(Some)
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}
