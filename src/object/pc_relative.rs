//! Recognises code that works out an address from the program counter.
//!
//! Instructions are found by role. After `get_pc` comes one of:
//!
//! - `add_wide` with a number;
//! - `add_low` with a number, then `add_high` with one;
//! - the same, but `add_low` takes a register that `add_signed` made of a literal and a constant.
//!
//! `add_pc` with a number is a reference by itself. `prefetch_here` is one that cannot be symbolic.

use alloc::vec::Vec;

use crate::table::RelocationPart;
use crate::{Access, Class, Instruction, Literal, Opcode, PlacedOperand, Register, Role, Value};

/// A number that is part of a distance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Site {
    /// The offset of its instruction.
    pub instruction: usize,
    /// Its size is zero for a constant that has a code of its own.
    pub literal: Literal,
    pub part: RelocationPart,
    /// What the code adds to the literal to make the distance.
    pub added: i64,
}

impl Site {
    pub fn is_inline(&self) -> bool {
        self.literal.size == 0
    }

    /// The offset of the literal.
    pub fn offset(&self) -> usize {
        self.instruction + self.literal.offset
    }
}

/// The bytes of the instruction that takes the program counter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Anchor {
    pub source: Opcode,
    pub start: usize,
    pub end: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finding {
    /// The literal is part of `distance`, which is counted from the end of `anchor`.
    Literal { site: Site, anchor: Anchor, distance: i64 },
    /// The instruction at `offset` takes the program counter, for `user` if that is known.
    Opaque { offset: usize, source: Opcode, user: Option<Opcode> },
    /// The instruction at `offset` takes the program counter, and nothing reads it.
    Unused { offset: usize, source: Opcode },
}

/// An address in registers, whose use is still to come.
struct Pending {
    offset: usize,
    source: Instruction,
    pair: Register,
    /// A register that holds the low half of a distance.
    scratch: Option<(Register, Site)>,
    /// The low half that has been added.
    low: Option<Site>,
    is_explained: bool,
}

/// Whether what `opcode` does depends on where it stands, other than by a branch's distance.
#[inline]
pub fn takes_counter(opcode: Opcode) -> bool {
    matches!(opcode.known_role(), Some(Role::GetPc | Role::AddPc | Role::PrefetchHere))
}

/// Follows the program counter through instructions that are given to it in order.
#[derive(Default)]
pub struct Tracker {
    pending: Vec<Pending>,
}

impl Tracker {
    /// Whether it needs to see only the instructions that take the program counter.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    #[inline]
    pub fn step(
        &mut self,
        offset: usize,
        instruction: &Instruction,
        found: &mut dyn FnMut(Finding),
    ) {
        if !self.pending.is_empty() || takes_counter(instruction.opcode()) {
            self.follow(offset, instruction, found);
        }
    }

    /// Reports the addresses that are still being followed when the code ends.
    pub fn finish(&mut self, found: &mut dyn FnMut(Finding)) {
        self.pending.drain(..).for_each(|pending| pending.give_up(None, found));
    }

    #[cold]
    fn follow(&mut self, offset: usize, instruction: &Instruction, found: &mut dyn FnMut(Finding)) {
        self.pending.retain_mut(|pending| pending.advance(offset, instruction, found));
        let (source, operands) = (instruction.opcode(), Operands::of(offset, instruction));
        match (source.known_role(), operands.written, operands.site.zip(operands.constant)) {
            (Some(Role::GetPc), Some(pair), _) => self.pending.push(Pending {
                offset,
                source: *instruction,
                pair,
                scratch: None,
                low: None,
                is_explained: false,
            }),
            (Some(Role::AddPc), _, Some((site, distance))) => {
                let anchor = Anchor { source, start: offset, end: offset + instruction.len() };
                found(Finding::Literal { site, anchor, distance });
            }
            (Some(Role::AddPc | Role::PrefetchHere), ..) => {
                found(Finding::Opaque { offset, source, user: None });
            }
            _ => {}
        }
    }
}

/// What matters of a scalar instruction's operands.
struct Operands {
    written: Option<Register>,
    read: Vec<Register>,
    site: Option<Site>,
    /// The sum of its integers, the literal included.
    constant: Option<i64>,
}

impl Operands {
    fn of(offset: usize, instruction: &Instruction) -> Self {
        let site =
            |literal| Site { instruction: offset, literal, part: RelocationPart::Whole, added: 0 };
        let integer = |it: PlacedOperand| match it.operand.value {
            Value::Integer(value) => Some(value.cast_unsigned()),
            _ => None,
        };
        let mut integers = instruction.operands().filter_map(integer);
        let inline = integers.next().filter(|_| integers.next().is_none());
        let inline = inline.map(|value| Literal::new(instruction.len(), 0, value));
        let site = instruction.literal().or(inline).map(site);
        let mut operands = Self { written: None, read: Vec::new(), site, constant: None };
        for placed in instruction.operands() {
            match (placed.operand.value, placed.access) {
                (Value::Register(register), Access::Write) => operands.written = Some(register),
                (Value::Register(register), _) => operands.read.push(register),
                (Value::Integer(value), _) => {
                    operands.constant = Some(value.wrapping_add(operands.constant.unwrap_or(0)));
                }
                _ => {}
            }
        }
        operands
    }
}

impl Pending {
    /// Takes one more instruction, and says whether the address is still worth following.
    fn advance(
        &mut self,
        offset: usize,
        instruction: &Instruction,
        found: &mut dyn FnMut(Finding),
    ) -> bool {
        let (opcode, pair) = (instruction.opcode(), self.pair);
        let writes = |register: Register| instruction.writes().any(|it| it.overlaps(register));
        // Moving code does not change the high half, which matters only for the carry into it.
        let followed = if self.low.is_some() { pair } else { pair.file.at(pair.index) };
        if instruction.reads().any(|it| it.overlaps(followed)) {
            if opcode.is(Class::Prefetch) {
                self.give_up(Some(opcode), found);
                self.is_explained = true;
            } else if self.take_use(opcode, &Operands::of(offset, instruction), found).is_none() {
                self.is_explained = false;
                self.give_up(Some(opcode), found);
                return false;
            }
            // An addition that leaves the pair alone may not be the last.
            return !(self.is_explained && self.low.is_none() && writes(pair));
        }
        self.scratch = self.scratch.filter(|&(register, _)| !writes(register));
        if opcode.known_role() == Some(Role::AddSigned)
            && let Operands { written: Some(register), site: Some(site), constant: Some(sum), read } =
                Operands::of(offset, instruction)
            && read.is_empty()
        {
            let added = i64::from((sum as i32).wrapping_sub(site.literal.value as i32));
            self.scratch = Some((register, Site { added, ..site }));
        }
        let is_dead = opcode.is(Class::End) || writes(followed);
        if is_dead && !self.is_explained && self.low.is_none() {
            found(Finding::Unused { offset: self.offset, source: self.source.opcode() });
        } else if is_dead || opcode.is(Class::Branch) {
            self.give_up(None, found);
        }
        !is_dead && !opcode.is(Class::Branch)
    }

    /// Accounts for an instruction that reads the address, if it is one of the known ones.
    fn take_use(
        &mut self,
        opcode: Opcode,
        operands: &Operands,
        found: &mut dyn FnMut(Finding),
    ) -> Option<()> {
        let [low, high] = [0, 1].map(|half| self.pair.file.at(self.pair.index + half));
        let source = self.source.opcode();
        let anchor = Anchor { source, start: self.offset, end: self.offset + self.source.len() };
        match (opcode.known_role()?, self.low) {
            (Role::AddWide, None) if operands.read == [self.pair] => {
                found(Finding::Literal {
                    site: operands.site?,
                    anchor,
                    distance: operands.constant?,
                });
            }
            (Role::AddLow, None) if operands.read.contains(&low) => {
                let scratch = self.scratch.filter(|(register, _)| operands.read.contains(register));
                self.low = Some(operands.site.or(scratch.map(|(_, site)| site))?);
                return Some(());
            }
            (Role::AddHigh, Some(site)) if operands.read == [high] => {
                let low = (site.literal.value as u32).wrapping_add(site.added as u32);
                let distance = operands.constant? << u32::BITS | i64::from(low);
                // A constant for the high half holds as long as the distance keeps its sign.
                let high = operands.site.filter(|it| !it.is_inline());
                let halves = [(Some(site), RelocationPart::Low), (high, RelocationPart::High)];
                for (site, part) in
                    halves.into_iter().filter_map(|(site, part)| Some((site?, part)))
                {
                    found(Finding::Literal { site: Site { part, ..site }, anchor, distance });
                }
            }
            _ => return None,
        }
        (self.low, self.is_explained) = (None, true);
        Some(())
    }

    fn give_up(&self, user: Option<Opcode>, found: &mut dyn FnMut(Finding)) {
        if !self.is_explained || self.low.is_some() {
            found(Finding::Opaque { offset: self.offset, source: self.source.opcode(), user });
        }
    }
}
