//! An instruction is its bits; operands and modifiers are views of them.

use alloc::format;
use alloc::vec::Vec;
use core::hash::{Hash, Hasher};
use core::ops::Deref;

use crate::syntax::{Bits, Source};
use crate::table::{Branch, Form, HEAD_SIZE, Kind, Meaning, Number, OperandSlot, Shape, Tail};
use crate::{Access, Arch, Error, ErrorKind, Mnemonic, Modifier, Opcode, Operand, Result, Span};

/// One machine instruction: which form it is, and every bit of its encoding.
///
/// ```
/// use isaform::gfx1250::{ARCH, VGPR};
///
/// let instruction = ARCH.parse("v_fma_f32 v0, v1, -v2, 1.0 clamp")?;
/// assert_eq!(instruction.operand(1), Some(VGPR.at(1).into()));
///
/// let patched = instruction.with_operand(1, VGPR.at(9))?;
/// assert_eq!(patched.to_string(), "v_fma_f32 v0, v9, -v2, 1.0 clamp");
/// # Ok::<(), isaform::Error>(())
/// ```
#[derive(Clone, Copy)]
#[repr(Rust, packed(8))]
pub struct Instruction {
    /// With the literal, if there is one, in its place after the rest.
    pub(super) bits: u128,
    pub(super) arch: &'static Arch,
    pub(super) shape: &'static Shape,
    /// Zeros, unless it is longer than `bits`.
    pub(super) tail: Tail,
    pub(super) form: u16,
    pub(super) length: u8,
    /// Whether its shape's precheck has found it legal. If not, the rules must be asked.
    pub(super) is_known_legal: bool,
}

/// The bytes of one instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Encoding {
    bytes: [u8; Instruction::MAX_LEN],
    length: u8,
}

/// A value stored after the rest of an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Literal {
    /// Where it starts, in bytes from the instruction's first.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
    /// Its bits.
    pub value: u64,
}

impl Literal {
    #[doc(hidden)]
    pub fn new(offset: usize, size: usize, value: u64) -> Self {
        Self { offset, size, value }
    }
}

/// An operand with its part in an instruction.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct PlacedOperand {
    /// What the definitions call its field, such as `src0`.
    pub name: &'static str,
    /// Whether it is read, written or both.
    pub access: Access,
    /// Its value.
    pub operand: Operand,
}

impl Arch {
    #[inline(always)]
    #[doc(hidden)]
    pub fn form(&self, index: u16) -> (Form, &'static Shape) {
        let form = self.bare_form(index);
        (form, self.shapes.get(form.shape.into()))
    }

    /// A form without its shape.
    #[inline(always)]
    pub(crate) fn bare_form(&self, index: u16) -> Form {
        Form::unpack(&self.forms[usize::from(index)])
    }
}

impl Instruction {
    /// The most bytes that an instruction can have.
    pub const MAX_LEN: usize = HEAD_SIZE + size_of::<Tail>();

    /// Bytes that start with `bits`, and are enough for any instruction.
    #[doc(hidden)]
    pub fn padded(bits: u128) -> [u8; Self::MAX_LEN] {
        let mut bytes = [0; Self::MAX_LEN];
        bytes[..HEAD_SIZE].copy_from_slice(&bits.to_le_bytes());
        bytes
    }

    /// Joins what the encoder has written for `form`.
    #[inline(always)]
    pub(super) fn from_bits(arch: &'static Arch, form: u16, bits: &Bits) -> Self {
        let (_, shape) = arch.form(form);
        let (mut value, length) = (bits.value(), shape.size + bits.literal_size);
        if bits.literal_size != 0 {
            value |= u128::from(bits.literal).unbounded_shl(8 * u32::from(shape.size));
        }
        Self { bits: value, tail: bits.tail, arch, shape, form, length, is_known_legal: false }
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn shape(&self) -> &'static Shape {
        self.shape
    }

    #[doc(hidden)]
    pub fn form_index(&self) -> u16 {
        self.form
    }

    #[inline(always)]
    #[doc(hidden)]
    pub fn source(&self, shape: &Shape) -> Source {
        Source { bits: self.bits, tail: self.tail, size: shape.size }
    }

    /// The slots of the operands that its text has.
    #[inline]
    #[doc(hidden)]
    pub fn slots(
        &self,
        shape: &'static Shape,
    ) -> impl Iterator<Item = &'static OperandSlot> + use<> {
        let is_short = shape.omits_optional(self.bits);
        shape.slots.iter().filter(move |slot| !(is_short && slot.is_optional())).copied()
    }

    /// The architecture it belongs to.
    pub fn arch(&self) -> &'static Arch {
        self.arch
    }

    /// Which instruction it is; of a pair, the first.
    #[inline]
    pub fn opcode(&self) -> Opcode {
        Opcode::from_row(self.arch, self.arch.bare_form(self.form).row)
    }

    /// The second of two instructions that are encoded together.
    #[inline]
    pub fn partner(&self) -> Option<Opcode> {
        self.arch.form(self.form).0.partner().map(|row| Opcode::from_row(self.arch, row))
    }

    /// Its opcode with the suffix of its encoding.
    pub fn mnemonic(&self) -> Mnemonic {
        Mnemonic { opcode: self.opcode(), suffix: self.shape().suffix }
    }

    /// What the definitions call its format, such as `vop3`.
    pub fn format(&self) -> &'static str {
        self.shape().format.name
    }

    /// Its length in bytes.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "an instruction is never empty")]
    pub fn len(&self) -> usize {
        self.length.into()
    }

    /// Its bytes, in memory order.
    #[inline]
    pub fn to_bytes(&self) -> Encoding {
        let mut bytes = [0; Self::MAX_LEN];
        bytes[..HEAD_SIZE].copy_from_slice(&self.arch.turn_units(self.bits).to_le_bytes());
        bytes[HEAD_SIZE..].copy_from_slice(&self.tail);
        Encoding { bytes, length: self.length }
    }

    /// Writes its bytes at the start of `buffer`, and returns how many there are.
    #[inline]
    pub fn encode_into(&self, buffer: &mut [u8]) -> Result<usize> {
        let too_short = || {
            Error::new(
                ErrorKind::Truncated,
                Span::default(),
                format!("the buffer must hold {} bytes", self.length),
            )
        };
        buffer.get_mut(..self.len()).ok_or_else(too_short)?.copy_from_slice(&self.to_bytes());
        Ok(self.len())
    }

    /// Appends its bytes to `code`.
    #[inline]
    pub fn append_to(&self, code: &mut Vec<u8>) {
        code.extend_from_slice(&self.to_bytes());
    }

    /// Its operands, in the order of its text.
    pub fn operands(&self) -> impl Iterator<Item = PlacedOperand> + use<> {
        let source = self.source(self.shape());
        self.slots(self.shape()).filter_map(move |slot| {
            let operand = slot.selected(source.bits)?.decode(&source)?;
            Some(PlacedOperand { name: slot.name, access: slot.access, operand })
        })
    }

    /// The registers among its operands, each with the name of its field.
    #[inline]
    #[doc(hidden)]
    pub fn named_registers(&self) -> impl Iterator<Item = (&'static str, crate::Register)> + use<> {
        let source = self.source(self.shape);
        self.slots(self.shape).filter_map(move |slot| {
            let other = || slot.selected(source.bits)?.register(&source);
            Some((slot.name, slot.plain_register(source.bits).or_else(other)?))
        })
    }

    /// One operand, counting from 0 in the order of its text.
    pub fn operand(&self, index: usize) -> Option<Operand> {
        self.operands().nth(index).map(|placed| placed.operand)
    }

    /// The modifiers that its text has.
    pub fn modifiers(&self) -> impl Iterator<Item = Modifier> + use<> {
        let bits = self.bits;
        self.shape()
            .modifiers
            .iter()
            .filter(move |slot| slot.is_written(bits))
            .filter_map(move |slot| slot.decode(bits))
    }

    /// The raw value of the operand or modifier that the definitions call `name`.
    pub fn field(&self, name: &str) -> Option<u64> {
        let shape = self.shape();
        let operand = shape.slots.iter().find(|slot| slot.name == name).map(|slot| slot.field);
        let modifier = || shape.modifiers.iter().find(|slot| slot.name == name)?.field();
        operand.or_else(modifier).map(|field| field.get(self.bits))
    }

    /// The value stored after it, if there is one.
    #[inline]
    pub fn literal(&self) -> Option<Literal> {
        let shape = self.shape();
        let offset = usize::from(shape.size);
        (self.len() > offset).then(|| Literal {
            offset,
            size: self.len() - offset,
            value: self.source(shape).literal(),
        })
    }

    /// Where it differs from the usual encoding in bits that no operand or modifier owns.
    pub fn spare_bits(&self) -> u128 {
        let (form, shape) = self.arch.form(self.form);
        (self.bits ^ form.bits) & !self.owned_bits(shape)
    }

    /// The bits that its text accounts for, with all those past its format's end.
    pub(super) fn owned_bits(&self, shape: &'static Shape) -> u128 {
        let source = self.source(shape);
        let slots = self.slots(shape).filter_map(|slot| slot.selected(self.bits));
        slots.fold(shape.owned, |owned, slot| {
            let has_half = slot.register(&source).is_some_and(|register| register.half.is_some());
            owned | slot.mask() & !if has_half { 0 } else { slot.half.mask() }
        })
    }

    pub(super) fn branch(&self) -> Option<(&'static OperandSlot, &'static Number, Branch)> {
        self.shape().slots.last().and_then(|&slot| match slot.kind {
            Kind::Number { number } => Some((slot, number, number.branch?)),
            _ => None,
        })
    }

    /// Where it branches to, in bytes from its own first byte.
    #[inline(always)]
    pub fn branch_offset(&self) -> Option<i64> {
        if self.shape.is_branch { self.target() } else { None }
    }

    fn target(&self) -> Option<i64> {
        let (slot, number, branch) = self.branch()?;
        let steps = match branch.is_forward {
            true => number.decode(slot.field, self.bits),
            false => number.decode_signed(slot.field, self.bits),
        };
        Some(branch.from.wrapping_add(branch.unit.wrapping_mul(steps)))
    }

    /// Whether it is a branch over the one distance that its processor gets wrong.
    #[doc(hidden)]
    pub fn has_faulty_distance(&self) -> bool {
        self.branch().is_some_and(|(slot, number, branch)| {
            branch.avoid == Some(number.decode_signed(slot.field, self.bits))
        })
    }

    /// The same branch with another target, in bytes from its own first byte.
    pub fn with_branch_offset(self, offset: i64) -> Result<Self> {
        let error = |kind, message| Error::new(kind, Span::default(), message);
        let (_, number, branch) = self.branch().ok_or_else(|| {
            error(ErrorKind::InvalidOperand, format!("`{}` has no branch target", self.opcode()))
        })?;
        self.branching_by(offset).ok_or_else(|| {
            let step = branch.unit * i64::from(number.scale);
            let message = match offset.saturating_sub(branch.from) % step {
                0 => format!("the target is {offset} bytes away, too far for this branch"),
                _ => format!("a branch target must be a multiple of {step} bytes away"),
            };
            error(ErrorKind::OutOfRange, message)
        })
    }

    /// As [`Self::with_branch_offset`], without the cost of an error.
    pub(super) fn branching_by(self, offset: i64) -> Option<Self> {
        let (slot, number, branch) = self.branch()?;
        let steps = offset.saturating_sub(branch.from) / (branch.unit * i64::from(number.scale));
        let bits = slot.field.set(self.bits, steps.cast_unsigned());
        let patched = Self { bits, is_known_legal: false, ..self };
        (patched.branch_offset() == Some(offset) && number.is_valid(slot.field, bits))
            .then_some(patched)
    }

    /// The same encoding with one operand replaced. Every other bit stays, spare ones too.
    ///
    /// It fails if the operand does not fit, or makes a legal instruction illegal. For a change
    /// that needs another encoding, go through [`to_statement`](Self::to_statement).
    pub fn with_operand(self, index: usize, operand: impl Into<Operand>) -> Result<Self> {
        let (operand, shape) = (operand.into(), self.shape());
        let slot =
            self.slots(shape).nth(index).and_then(|slot| slot.selected(self.bits)).ok_or_else(
                || {
                    Error::new(
                        ErrorKind::OperandCount,
                        Span::default(),
                        format!("`{}` has no operand {index}", self.opcode()),
                    )
                },
            )?;
        let others = || {
            shape
                .slots
                .iter()
                .filter_map(|other| other.selected(self.bits))
                .filter(|other| !core::ptr::eq(*other, slot))
        };
        let kept = others().fold(shape.fixed, |kept, other| kept | other.field.mask());
        // A half that a modifier picked for a scalar stays; one that the old register picked goes.
        let had_half = self.operand(index).and_then(|old| old.register()?.half).is_some();
        let cleared = slot.mask() & !kept & !if had_half { 0 } else { slot.half.mask() };
        let mut bits = Bits::new(
            self.bits & !cleared & !u128::MAX.unbounded_shl(8 * u32::from(shape.size)),
            kept,
        );
        bits.tail = self.tail;
        let uses_literal = |slot: &OperandSlot| {
            slot.choice(self.bits)
                .is_some_and(|(_, choice)| matches!(choice.meaning, Meaning::Literal { .. }))
        };
        if let Some(literal) = self.literal().filter(|_| others().any(uses_literal)) {
            (bits.literal, bits.literal_size) = (literal.value, literal.size as u8);
        }
        let encoded = slot
            .encode(&operand, &mut bits)
            .and(bits.pending.map_or(Ok(()), |_| Err(crate::syntax::Misfit::Unresolved)));
        encoded.map_err(|misfit| {
            super::mismatch::operand_error(slot, &operand, misfit, Span::default())
        })?;
        let patched = self.arch.decode(&Self::from_bits(self.arch, self.form, &bits).to_bytes())?;
        if self.check().is_ok() {
            patched.check()?;
        }
        Ok(patched)
    }
}

impl PartialEq for Instruction {
    fn eq(&self, other: &Self) -> bool {
        (self.bits, self.tail, self.length, self.form, self.arch)
            == (other.bits, other.tail, other.length, other.form, other.arch)
    }
}

impl Eq for Instruction {}

impl Hash for Instruction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u128(self.bits);
    }
}

impl Deref for Encoding {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

impl AsRef<[u8]> for Encoding {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
