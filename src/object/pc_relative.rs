//! Recognises code that works out an address from the program counter.
//!
//! Instructions are found by role. After `get_pc` (and any `sign_extend`) comes one of:
//!
//! - `add_wide` with a literal;
//! - `add_low` with a literal, then `add_high` with a literal or a constant;
//! - the same, but `add_low` takes a register that `add_signed` made of a literal and a constant.
//!
//! `add_pc` with a literal is a reference by itself. `prefetch_here` is one that cannot be symbolic.

use alloc::vec::Vec;

use crate::table::RelocationPart;
use crate::{Access, Class, Instruction, Literal, Opcode, Register, Value};

/// How many bytes of code an address is followed for.
const REACH: usize = 256;

/// A literal that holds part of a distance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Site {
    /// The offset of its instruction.
    pub instruction: usize,
    pub literal: Literal,
    pub part: RelocationPart,
    /// What the code adds to the literal to make the distance.
    pub added: i64,
}

impl Site {
    /// The offset of the literal.
    pub fn offset(&self) -> usize {
        self.instruction + self.literal.offset
    }
}

/// The bytes of the instruction that takes the program counter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Anchor {
    pub start: usize,
    pub end: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finding {
    /// The literal is part of `distance`, which is counted from the end of `anchor`.
    Literal { site: Site, anchor: Anchor, distance: i64 },
    /// The instruction at `offset` takes the program counter, for `user` if that is known.
    Opaque { offset: usize, source: Opcode, user: Option<Opcode> },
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

/// Follows the program counter through instructions that are given to it in order.
#[derive(Default)]
pub struct Tracker {
    pending: Vec<Pending>,
}

impl Tracker {
    #[inline(always)]
    pub fn step(
        &mut self,
        offset: usize,
        instruction: &Instruction,
        found: &mut dyn FnMut(Finding),
    ) {
        let role = instruction.opcode().role();
        if !self.pending.is_empty() || matches!(role, Some("get_pc" | "add_pc" | "prefetch_here")) {
            self.follow(offset, instruction, found);
        }
    }

    /// Gives up on what is still pending, at the end of some code.
    pub fn finish(&mut self, found: &mut dyn FnMut(Finding)) {
        self.pending.drain(..).for_each(|pending| pending.give_up(None, found));
    }

    #[cold]
    fn follow(&mut self, offset: usize, instruction: &Instruction, found: &mut dyn FnMut(Finding)) {
        self.pending.retain_mut(|pending| pending.advance(offset, instruction, found));
        let (source, operands) = (instruction.opcode(), Operands::of(offset, instruction));
        match (source.role(), operands.written, operands.site.zip(operands.constant)) {
            (Some("get_pc"), Some(pair), _) => self.pending.push(Pending {
                offset,
                source: *instruction,
                pair,
                scratch: None,
                low: None,
                is_explained: false,
            }),
            (Some("add_pc"), _, Some((site, distance))) => {
                let anchor = Anchor { start: offset, end: offset + instruction.len() };
                found(Finding::Literal { site, anchor, distance });
            }
            (Some("add_pc" | "prefetch_here"), ..) => {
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
        let site = instruction.literal().map(site);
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
        let operands = Operands::of(offset, instruction);
        if instruction.reads().any(|it| it.overlaps(pair)) {
            if self.take_use(opcode, &operands, found).is_none() {
                self.is_explained = false;
                self.give_up(Some(opcode), found);
                return false;
            }
            // An addition that leaves the pair alone may not be the last.
            return !(self.is_explained && self.low.is_none() && writes(pair));
        }
        self.scratch = self.scratch.filter(|&(register, _)| !writes(register));
        if let (Some("add_signed"), Some(register), Some(site), Some(sum), []) =
            (opcode.role(), operands.written, operands.site, operands.constant, &operands.read[..])
        {
            let added = i64::from((sum as i32).wrapping_sub(site.literal.value as i32));
            self.scratch = Some((register, Site { added, ..site }));
        }
        let leaves = [Class::Branch, Class::End].iter().any(|&class| opcode.is(class));
        let is_lost = leaves || writes(pair) || offset - self.offset > REACH;
        if is_lost {
            self.give_up(None, found);
        }
        !is_lost
    }

    /// Accounts for an instruction that reads the address, if it is one of the known ones.
    fn take_use(
        &mut self,
        opcode: Opcode,
        operands: &Operands,
        found: &mut dyn FnMut(Finding),
    ) -> Option<()> {
        let [low, high] = [0, 1].map(|half| self.pair.file.at(self.pair.index + half));
        let anchor = Anchor { start: self.offset, end: self.offset + self.source.len() };
        match (opcode.role()?, self.low) {
            ("sign_extend", None) if operands.read == [high] && operands.written == Some(high) => {
                return Some(());
            }
            ("add_wide", None) if operands.read == [self.pair] => {
                found(Finding::Literal {
                    site: operands.site?,
                    anchor,
                    distance: operands.constant?,
                });
            }
            ("add_low", None) if operands.read.contains(&low) => {
                let scratch = self.scratch.filter(|(register, _)| operands.read.contains(register));
                self.low = Some(operands.site.or(scratch.map(|(_, site)| site))?);
                return Some(());
            }
            ("add_high", Some(site)) if operands.read == [high] => {
                let low = (site.literal.value as u32).wrapping_add(site.added as u32);
                let distance = operands.constant? << u32::BITS | i64::from(low);
                let halves =
                    [(Some(site), RelocationPart::Low), (operands.site, RelocationPart::High)];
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
