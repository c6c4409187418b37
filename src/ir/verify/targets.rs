//! Works out the address that each branch goes to and that each sum with the program counter makes,
//! by doing the arithmetic that the assembler and the processor would do.

use alloc::vec::Vec;

use hashbrown::HashMap;

use super::layout::Layout;
use crate::asm::scan;
use crate::expr::{self, Scope, Term};
use crate::ir::Inst;
use crate::object::{RelocationKind, Target};
use crate::table::RelocationPart;
use crate::text::Cursor;
use crate::{Class, Result, Role, Value};

/// For each item, the address that it goes to or completes.
pub fn addresses(layout: &Layout<'_>) -> Vec<Option<u64>> {
    let mut machine = Machine::default();
    let lines = layout.items.iter().zip(&layout.addresses);
    lines.map(|(item, &here)| machine.run(item.inst()?, here, layout)).collect()
}

/// What is known of 32 bits.
#[derive(Clone, Copy)]
struct Word {
    value: u32,
    has_counter: bool,
}

/// The registers of a processor that knows only how to add.
#[derive(Default)]
struct Machine {
    /// By [unit](crate::ir::Use::units).
    registers: HashMap<usize, Word>,
    /// The last sum of low halves, with its carry.
    low: Option<u64>,
}

impl Machine {
    fn run(&mut self, inst: &Inst, here: u64, layout: &Layout<'_>) -> Option<u64> {
        let (role, next) = (inst.known_role(), here + inst.instruction().len() as u64);
        if inst.is(Class::Branch) {
            let sum = self.sum(inst, here, layout).filter(|_| role == Some(Role::AddPc));
            self.registers.clear();
            return match (inst.instruction().branch_offset(), inst.symbol()) {
                (Some(_), Some(text)) => Evaluation::of(text, inst, here, layout),
                (Some(distance), None) => Some(here.wrapping_add_signed(distance)),
                (None, _) => Some(next.wrapping_add(sum?.0)),
            };
        }
        if self.registers.is_empty() && role != Some(Role::GetPc) {
            return None;
        }
        let sum = role.and_then(|_| self.sum(inst, here, layout));
        let (mut result, mut address) = (None, None);
        match (role, sum) {
            (Some(Role::GetPc), _) => result = Some((next, true)),
            (Some(Role::SignExtend | Role::AddSigned), _) => result = sum,
            (Some(Role::AddLow), _) => (result, self.low) = (sum, sum.map(|it| it.0)),
            (Some(Role::AddWide), Some((sum, true))) => address = Some(sum),
            (Some(Role::AddHigh), Some((high, true))) => {
                address = self.low.take().map(|low| (high << u32::BITS).wrapping_add(low));
            }
            _ => {}
        }
        for used in inst.uses().iter().filter(|it| it.is_write()) {
            for (unit, shift) in used.units().zip((0..).step_by(u32::BITS as usize)) {
                match result.filter(|_| used.operand.is_some()) {
                    Some((value, has_counter)) => self.registers.insert(
                        unit,
                        Word { value: value.unbounded_shr(shift) as u32, has_counter },
                    ),
                    None => self.registers.remove(&unit),
                };
            }
        }
        address
    }

    /// The sum of the sources of `inst`, and whether the program counter is part of it.
    fn sum(&self, inst: &Inst, here: u64, layout: &Layout<'_>) -> Option<(u64, bool)> {
        let is_wide = inst.has_role(Role::AddWide) || inst.has_role(Role::AddPc);
        let mask = if is_wide { u64::MAX } else { u32::MAX.into() };
        let (mut sum, mut has_counter) = (0_u64, false);
        for used in inst.uses().iter().filter(|it| it.is_read() && it.operand.is_some()) {
            for (unit, shift) in used.units().zip([0, u32::BITS]) {
                let word = self.registers.get(&unit)?;
                sum = sum.wrapping_add(u64::from(word.value) << shift);
                has_counter |= word.has_counter;
            }
        }
        for placed in inst.instruction().operands() {
            if let Value::Integer(number) = placed.operand.value {
                sum = sum.wrapping_add(number.cast_unsigned() & mask);
            }
        }
        let symbol =
            inst.symbol().map_or(Some(0), |text| Evaluation::of(text, inst, here, layout))?;
        Some((sum.wrapping_add(symbol & mask), has_counter))
    }
}

/// The scope in which each symbol has the address that a layout gives it.
struct Evaluation<'a> {
    layout: &'a Layout<'a>,
    inst: &'a Inst,
    here: u64,
    /// Added to every address.
    shift: i64,
    relocation: Option<RelocationKind>,
}

impl Evaluation<'_> {
    /// What the assembler and the linker make of `text` in `inst`, which lies at `here`.
    fn of(text: &str, inst: &Inst, here: u64, layout: &Layout<'_>) -> Option<u64> {
        let mut scope = Evaluation { layout, inst, here, shift: 0, relocation: None };
        let value = scope.value(text)?;
        let Some(literal) = inst.instruction().literal() else { return Some(value) };
        let distance = value.wrapping_sub(here + literal.offset as u64);
        let Some(kind) = scope.relocation else {
            // A value that changes when all labels shift is an address. It is encoded as a
            // distance.
            scope.shift = 1;
            return Some(if scope.value(text)? == value { value } else { distance });
        };
        let value = if kind.is_relative() { distance } else { value };
        Some(if kind.0.part == RelocationPart::High { value >> u32::BITS } else { value })
    }

    fn value(&mut self, text: &str) -> Option<u64> {
        match expr::parse(&mut Cursor::new(text), self).ok()? {
            Term::Constant(value) => Some(value.cast_unsigned()),
            Term::Deferred(_) => None,
        }
    }
}

impl Scope for Evaluation<'_> {
    fn constant(&self, name: &str) -> Option<i64> {
        let address = if name == "." { self.here } else { self.layout.address_of(name) };
        Some(address.cast_signed() + self.shift)
    }

    fn special(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<Term>> {
        if cursor.byte(0) != b'"' {
            return Ok(None);
        }
        let (name, span) = scan::symbol_name(cursor)?;
        self.symbol(&name, span).map(Some)
    }

    fn specified(&mut self, term: Term, cursor: &mut Cursor<'_>) -> Result<Term> {
        self.relocation = Target::new(self.inst.arch())?.relocation(scan::specifier(cursor).0);
        Ok(term)
    }
}
