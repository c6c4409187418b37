//! Register numbers that are wider than their fields.
//!
//! Where a processor has more registers than an operand can name, an instruction sets the high
//! bits for each of a few operand slots, and they hold until the next such instruction.

use alloc::format;

use crate::table;
use crate::{Access, Arch, Error, ErrorKind, Instruction, Register, RegisterFile, Result, Span};

/// The high bits of the register numbers in each slot. At the start of a program they are zero.
///
/// ```
/// use isaform::gfx1250::ARCH;
/// use isaform::high_bits::HighBits;
///
/// let high = HighBits::default().after(&ARCH.parse("s_set_vgpr_msb 0x4e")?);
/// let registers = high.registers(&ARCH.parse("v_add_f32 v0, v0, v0")?);
/// assert_eq!(registers.map(|(_, it)| it.index).collect::<Vec<_>>(), [256, 512, 768]);
/// # Ok::<(), isaform::Error>(())
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct HighBits(pub [u8; HighBits::SLOTS]);

impl HighBits {
    /// How many slots there are.
    pub const SLOTS: usize = 4;

    /// The registers whose numbers have high bits in `arch`, and how many low bits a field holds.
    pub fn file(arch: &Arch) -> Option<(&'static RegisterFile, u32)> {
        let rules = arch.isa.high_bits?;
        Some((arch.register_file(rules.registers)?, rules.low_bits))
    }

    /// The slot of the operand that the definitions call `name`, if it has one.
    pub fn slot(instruction: &Instruction, name: &str) -> Option<usize> {
        instruction.arch().isa.high_bits?.slot(instruction, name)
    }

    /// What `instruction` sets them to, if it sets them.
    #[inline(always)]
    pub fn set_by(instruction: &Instruction) -> Option<Self> {
        Self::set_in_role(instruction, instruction.opcode().role()?)
    }

    #[inline(never)]
    fn set_in_role(instruction: &Instruction, role: &str) -> Option<Self> {
        let rules = instruction.arch().isa.high_bits?;
        let setter = rules.setters.iter().find(|setter| setter.role == role)?;
        let bits = instruction.source(instruction.shape()).bits;
        let applies = setter.when.get(bits) == setter.equals;
        applies.then(|| Self(core::array::from_fn(|slot| setter.at[slot].get(bits) as u8)))
    }

    /// What they are once `instruction` has run.
    #[inline]
    #[must_use]
    pub fn after(self, instruction: &Instruction) -> Self {
        Self::set_by(instruction).unwrap_or(self)
    }

    /// The instruction that sets them, where they were `previous`.
    pub fn setter(self, arch: &'static Arch, previous: Self) -> Result<Instruction> {
        let missing = || {
            let message = format!("{arch} cannot set the high bits of registers to {:?}", self.0);
            Error::new(ErrorKind::OutOfRange, Span::default(), message)
        };
        let setter =
            arch.isa.high_bits.and_then(|rules| rules.setters.first()).ok_or_else(missing)?;
        let opcode = arch.with_role(setter.role).ok_or_else(missing)?;
        let fields = setter.at.iter().zip(self.0).chain(setter.previous.iter().zip(previous.0));
        let blank = arch.form(opcode.forms().start).0.bits;
        let bits = fields.fold(blank, |bits, (field, value)| field.set(bits, value.into()));
        let instruction = arch.decode(&bits.to_le_bytes())?;
        Some(instruction).filter(|it| Self::set_by(it) == Some(self)).ok_or_else(missing)
    }

    /// The most that they add to the number of any register.
    #[inline]
    #[doc(hidden)]
    pub fn most_added(self, arch: &Arch) -> u32 {
        let most = self.0.into_iter().fold(0, u8::max);
        arch.isa.high_bits.map_or(0, |rules| u32::from(most) << rules.low_bits)
    }

    /// The register that is really meant by `register` in the operand called `name`.
    #[inline]
    pub fn resolve(self, instruction: &Instruction, name: &str, register: Register) -> Register {
        let rules = instruction.arch().isa.high_bits.filter(|_| self != Self::default());
        let rules = rules.filter(|rules| rules.registers == register.file.name());
        let high = rules.and_then(|rules| {
            Some(u16::from(self.0[rules.slot(instruction, name)?]) << rules.low_bits)
        });
        Register { index: register.index + high.unwrap_or(0), ..register }
    }

    /// The registers that the operands of `instruction` really mean.
    pub fn registers(
        self,
        instruction: &Instruction,
    ) -> impl Iterator<Item = (Access, Register)> + use<> {
        let instruction = *instruction;
        instruction.operands().filter_map(move |placed| {
            Some((
                placed.access,
                self.resolve(&instruction, placed.name, placed.operand.register()?),
            ))
        })
    }
}

impl table::HighBits {
    #[inline]
    fn slot(&self, instruction: &Instruction, name: &str) -> Option<usize> {
        let is_within =
            |word| word == instruction.format() || Some(word) == instruction.opcode().role();
        let applies = |it: &&table::SlotRule| it.operand == name && it.within.is_none_or(is_within);
        self.slots.iter().find(applies).map(|it| it.slot.into())
    }
}
