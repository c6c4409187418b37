//! Places whose value was not known at their line: filled in at the end, or left to a linker.

use alloc::format;

use super::Format;
use super::program::Program;
use super::source::{Input, Site};
use super::symbols::{Definition, Position, SymbolId};
use super::terms::{self, Fault, Relocatable};
use crate::expr::{Deferred, Term};
use crate::object::dwarf::leb128;
use crate::object::{Binding, RelocationKind, Visibility};
use crate::table::RelocationValue;
use crate::{Error, ErrorKind, Result, Span};

/// The length of a LEB128 number whose value comes later. Padding does not change its value.
pub const LEB_SIZE: usize = 5;

#[derive(Debug, Clone, Copy)]
pub struct Fixup {
    pub at: Position,
    pub term: Deferred,
    pub slot: Slot,
    pub site: Site,
}

/// What sort of place it is. The sizes are in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    /// The target of the instruction that starts there.
    Branch,
    Literal(u8),
    Data(u8),
    Leb {
        is_signed: bool,
    },
    /// What `.reloc` asks for, at the place that this term gives.
    Explicit(Deferred),
}

/// A relocation whose symbol has no index in the object yet. With none, the addend is the address.
#[derive(Debug, Clone, Copy)]
pub struct Reference {
    pub at: Position,
    pub kind: RelocationKind,
    pub symbol: Option<SymbolId>,
    pub addend: i64,
}

/// Fails unless `value` fits `size` bytes, with a sign or without.
#[inline]
pub fn check_fits(value: i64, size: usize, span: Span) -> Result<()> {
    let bits = 8 * size as u32;
    if bits >= 64 || matches!(value >> (bits - 1), -1..=1) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::OutOfRange, span, format!("{value} does not fit in {bits} bits")))
}

impl Program<'_> {
    /// Notes that `term` belongs `ahead` bytes after the end of the current section.
    pub fn fix_later(
        &mut self,
        input: &Input<'_>,
        span: Span,
        term: Deferred,
        ahead: u64,
        slot: Slot,
    ) -> Result<()> {
        self.sections.expect_contents(span)?;
        let here = self.sections.here();
        let at = Position { offset: here.offset + ahead, ..here };
        let site = self.sources.site(input, span);
        self.fixups.push(Fixup { at, term, slot, site });
        Ok(())
    }

    /// Fills in the place, or says what a linker must do. Errors have no span of their own.
    pub fn resolve(&mut self, fixup: &Fixup) -> Result<Option<Reference>> {
        let Fixup { mut at, term, slot, .. } = *fixup;
        let mut value = self.value_of(Term::Deferred(term))?;
        // Where a relocation can hold a distance, an operand stands for that and not for an address.
        let takes_address = match slot {
            Slot::Literal(size) => self.target.plain_relocation(size.into(), true).is_none(),
            _ => matches!(slot, Slot::Data(_) | Slot::Leb { .. }),
        };
        let address = self.terms.origin.located(value, &self.symbols).filter(|_| takes_address);
        if let Some(constant) = value.constant().or(address) {
            return self.store(at, slot, constant).map(|()| None);
        }
        if let Slot::Explicit(place) = slot {
            at = self.explicit_place(place, at, value)?;
        }
        let mut is_relative = match slot {
            Slot::Branch => true,
            Slot::Literal(_) => self.terms.is_relative(term),
            _ => false,
        };
        if let Some(minus) = value.minus {
            // The distance from a label nearby is the distance from the place, and a constant.
            let from = self.symbols[minus].position().filter(|from| from.section == at.section);
            let from = from.filter(|_| value.plus.is_some() && slot != Slot::Branch);
            let fault = || terms::undefined_among([Some(minus)], &self.symbols);
            let from = from.ok_or_else(|| self.error_for(fault()))?;
            value.addend = value.addend.wrapping_add_unsigned(at.offset.wrapping_sub(from.offset));
            is_relative = true;
        }
        if slot == Slot::Branch
            && self.target.branch_relocation().is_none()
            && let Some(to) = value.position(&self.symbols).filter(|to| to.section == at.section)
        {
            let bytes = &mut self.sections[at.section].data[at.offset as usize..];
            let distance = to.offset.wrapping_sub(at.offset).cast_signed();
            return self
                .arch
                .decode(bytes)?
                .with_branch_offset(distance)?
                .encode_into(bytes)
                .map(|_| None);
        }
        let kind = self.relocation_for(slot, value, is_relative)?;
        let reference = Reference { at, kind, symbol: value.plus, addend: value.addend };
        match self.known_address(&reference, slot, value.specifier.is_some())? {
            Some(address) => {
                let bytes = &mut self.sections[at.section].data[at.offset as usize..];
                kind.apply(self.arch, bytes, at.offset, address).map(|()| None)
            }
            None => Ok(Some(reference)),
        }
    }

    pub fn value_of(&mut self, term: Term) -> Result<Relocatable> {
        self.terms.evaluate(term, &mut self.symbols).map_err(|it| self.error_for(it))
    }

    pub fn error_for(&self, fault: Fault) -> Error {
        fault.error(Span::default(), &self.symbols)
    }

    /// The place of a `.reloc`: a label's, or an offset in the section where it was written.
    fn explicit_place(
        &mut self,
        place: Deferred,
        written: Position,
        value: Relocatable,
    ) -> Result<Position> {
        let place = self.value_of(Term::Deferred(place))?;
        let offset = place.constant().map(|it| Position { offset: it.cast_unsigned(), ..written });
        let size = value.specifier.map_or(0, RelocationKind::size) as u64;
        let fits = |at: &Position| {
            at.offset.saturating_add(size) <= self.sections[at.section].data.len() as u64
        };
        let at = offset.or(place.position(&self.symbols)).filter(fits);
        at.ok_or_else(|| invalid("the place of this relocation is not inside a section"))
    }

    fn relocation_for(
        &self,
        slot: Slot,
        value: Relocatable,
        is_relative: bool,
    ) -> Result<RelocationKind> {
        let target = &self.target;
        let kind = match (slot, value.specifier) {
            (Slot::Branch, None) => target.branch_relocation(),
            (Slot::Literal(size) | Slot::Data(size), None) => {
                target.plain_relocation(size.into(), is_relative)
            }
            (Slot::Literal(size) | Slot::Data(size), Some(kind)) if kind.size() > size.into() => {
                let wanted = kind.size();
                return Err(invalid(&format!(
                    "this takes {wanted} bytes, and there are {size} here"
                )));
            }
            (Slot::Literal(_) | Slot::Data(_) | Slot::Explicit(_), kind) => kind,
            _ => None,
        };
        kind.ok_or_else(|| match terms::undefined_among([value.plus], &self.symbols) {
            Fault::NotRelocatable => invalid("there is no relocation for an address here"),
            fault => self.error_for(fault),
        })
    }

    /// The target's offset in the section, or its absolute address. `None` if only a linker knows
    /// it.
    fn known_address(
        &self,
        reference: &Reference,
        slot: Slot,
        is_specified: bool,
    ) -> Result<Option<u64>> {
        let Reference { at, kind, symbol, addend } = *reference;
        let is_raw = self.format == Format::Raw;
        let is_explicit = matches!(slot, Slot::Explicit(_));
        let is_direct = matches!(kind.0.value, RelocationValue::Relative | RelocationValue::Branch);
        match symbol.map(|id| (id, &self.symbols[id])) {
            None if kind.0.value == RelocationValue::Absolute && (is_raw || !is_explicit) => {
                return Ok(Some(addend.cast_unsigned()));
            }
            Some((id, symbol)) if symbol.definition == Definition::Undefined => {
                let is_external = !self.symbols.is_temporary(id) && slot != Slot::Branch;
                // A loader fills in whole addresses, in pointers and in the global offset table.
                let is_address = kind.0.value == RelocationValue::Got
                    || Some(kind) == self.target.plain_relocation(size_of::<u64>(), false);
                let is_imported = match symbol.binding {
                    Some(Binding::Global) => !is_direct,
                    None => is_address && symbol.visibility == Visibility::Default,
                    binding => binding == Some(Binding::Weak),
                };
                let is_wanted = self.format == Format::Relocatable
                    || self.format == Format::Loadable && is_imported;
                if !is_external || !is_wanted && self.is_written(at) {
                    return Err(self.error_for(Fault::Undefined(id)));
                }
            }
            // Another object's symbol may replace a global one, and a specifier asks for a linker.
            Some((_, symbol)) if is_direct && (is_raw || symbol.is_local() && !is_specified) => {
                if let Some(to) = symbol.position().filter(|to| to.section == at.section) {
                    return Ok(Some(to.offset.wrapping_add_signed(addend)));
                }
            }
            _ => {}
        }
        if is_raw && self.is_written(at) {
            let error = invalid("this address is not known in raw code");
            return Err(error.with_help(
                "write an object, give `--origin`, or use the distance to a label in the code",
            ));
        }
        Ok(None)
    }

    /// Whether the output has this place, and must therefore have its value.
    fn is_written(&self, at: Position) -> bool {
        match self.format {
            Format::Raw => self.sections.raw == Some(at.section),
            Format::Relocatable => false,
            Format::Loadable => self.sections[at.section].is_loaded(),
        }
    }

    fn store(&mut self, at: Position, slot: Slot, value: i64) -> Result<()> {
        let bytes = &mut self.sections[at.section].data[at.offset as usize..];
        match slot {
            Slot::Literal(size) | Slot::Data(size) => {
                let size = usize::from(size);
                check_fits(value, size, Span::default())?;
                bytes[..size].copy_from_slice(&i128::from(value).to_le_bytes()[..size]);
                self.arch.byte_order().arrange(&mut bytes[..size]);
            }
            Slot::Leb { is_signed } => {
                let encoded = leb128(value, is_signed, LEB_SIZE);
                if encoded.len() > LEB_SIZE {
                    return Err(invalid("this value is too large to be defined after its use"));
                }
                bytes.iter_mut().zip(encoded).for_each(|(byte, new)| *byte = new);
            }
            // It means what the same number means when it is known at once.
            Slot::Branch => {
                let branch = self.arch.decode(bytes)?;
                let target = branch.operands().count().saturating_sub(1);
                branch.with_operand(target, crate::Value::Integer(value))?.encode_into(bytes)?;
            }
            Slot::Explicit(_) => unreachable!("the value of a `.reloc` has a specifier"),
        }
        Ok(())
    }
}

fn invalid(message: &str) -> Error {
    Error::new(ErrorKind::InvalidOperand, Span::default(), message)
}
