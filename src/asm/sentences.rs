//! Instructions that are written by templates. One with a label in it is encoded at the end, and
//! if it then needs more room than it has, the source is read again.

use alloc::format;
use alloc::vec::Vec;
use core::mem;

use super::Format;
use super::fixups::{Fixup, Reference, Slot};
use super::program::Program;
use super::source::{Input, Site};
use super::symbols::{Definition, Position, SymbolId};
use super::terms::{self, Fault, Relocatable};
use crate::diagnostics::{Diagnostic, Severity};
use crate::expr::{Base, Deferred, Part};
use crate::inst::phrase::{self, Address, Expansion, Linking, Place, Sentence};
use crate::object::RelocationKind;
use crate::{Error, ErrorKind, Result, Span};

/// A sentence with a value that comes later, and the room that it has been given.
pub struct Late {
    sentence: Sentence,
    at: Position,
    size: usize,
    site: Site,
}

/// What a value that came later has turned out to be.
type Known = Result<i64, Address>;

impl Program<'_> {
    /// Assembles the statement at the cursor if it is a sentence, and returns whether it is.
    #[inline(never)]
    pub fn sentence(&mut self, input: &mut Input<'_>) -> Result<bool> {
        let (start, mut ahead) = (input.cursor.position(), input.cursor);
        let word = ahead.take_while(crate::text::Cursor::is_name_byte);
        input.head = ahead.span_from(start);
        if word.starts_with('.') || ahead.peek() == b':' || self.macros.find(word).is_some() {
            return Ok(false);
        }
        let sentence = match Sentence::parse(self.arch, &mut input.cursor, &mut self.evaluator()) {
            Ok(Some(sentence)) => sentence,
            // A symbol may be named like a mnemonic, but not like a register.
            Err(error) if ahead.peek() != b'=' || self.arch.parse_register(word).is_ok() => {
                return Err(error);
            }
            _ => return Ok(false),
        };
        if self.listener.is_some() {
            let message = "passes cannot read instructions that are written by templates";
            return Err(Error::new(ErrorKind::Unsupported, input.statement(), message));
        }
        self.is_target_fixed = true;
        self.sections.expect_contents(input.head)?;
        if self.debug.wants_row {
            self.add_row(input);
        }
        let at = self.sections.here();
        let place = Place { address: self.terms.origin.address_of(at), at_least: 0 };
        let terms = &self.terms;
        let mut guess = |term| Err(Address { part: terms.part_of(term).0, ..Address::GUESS });
        let expansion = sentence.encode(place, &mut guess)?;
        if let Some(warning) = expansion.instructions.iter().find_map(|it| it.form_warning()) {
            self.remark(input, Severity::Warning, warning);
        }
        let data = &mut self.sections.current_mut().data;
        let Some((_, span)) = sentence.deferred().next() else {
            expansion.instructions.iter().for_each(|instruction| instruction.append_to(data));
            return Ok(true);
        };
        let size = expansion.size().max(self.rounds.size_of(self.late.len()));
        data.resize(data.len() + size, 0);
        self.late.push(Late { sentence, at, size, site: self.sources.site(input, span) });
        Ok(true)
    }

    /// Encodes the sentences that had to wait, and gives what is left to a linker.
    pub fn finish_sentences(&mut self) -> Vec<Reference> {
        let (all, mut references) = (mem::take(&mut self.late), Vec::new());
        let mut by_place: Vec<_> = all.iter().collect();
        by_place.sort_by_key(|late| (late.at.section, late.at.offset));
        for (index, late) in all.iter().enumerate() {
            let outcome = self.encode_late(late, &by_place).and_then(|expansion| {
                if expansion.size() > late.size {
                    return self.rounds.ask_for_room(index, expansion.size());
                }
                let mut room = &mut self.sections[late.at.section].data[late.at.offset as usize..];
                for instruction in &expansion.instructions {
                    let length = instruction.encode_into(room)?;
                    room = &mut room[length..];
                }
                for reference in expansion.references.iter().filter(|it| !it.relocation.is_empty())
                {
                    references.push(self.reference_for(late, reference)?);
                }
                Ok(())
            });
            if let Err(error) = outcome {
                self.report(late.site, Diagnostic::from(&error));
            }
        }
        references
    }

    fn encode_late(&mut self, late: &Late, by_place: &[&Late]) -> Result<Expansion> {
        let mut fault = None;
        let place = Place { address: self.terms.origin.address_of(late.at), at_least: late.size };
        let expansion = late.sentence.encode(place, &mut |term| {
            self.known(term, late.at, by_place)
                .unwrap_or_else(|error| Err(Address::GUESS).inspect_err(|_| fault = Some(error)))
        });
        fault.map_or(expansion, Err)
    }

    /// What `term` is to a sentence at `at`.
    fn known(&mut self, term: Deferred, at: Position, by_place: &[&Late]) -> Result<Known> {
        let (part, whole) = self.terms.part_of(term);
        let value =
            self.terms.evaluate(whole, &mut self.symbols).map_err(|it| self.unlinkable(it))?;
        let absolute = self.terms.origin.located(value, &self.symbols);
        let symbol = value.plus.filter(|_| value.minus.is_none() && value.specifier.is_none());
        let (symbol, is_raw) = match (symbol, absolute) {
            (None, Some(constant)) if part.is_none() => return Ok(Ok(constant)),
            (None, None) => {
                let fault = terms::undefined_among([value.plus, value.minus], &self.symbols);
                return Err(self.unlinkable(fault));
            }
            _ => (symbol, self.format == Format::Raw),
        };
        let is_missing = |&id: &SymbolId| {
            self.symbols[id].definition == Definition::Undefined
                && (is_raw || self.symbols.is_temporary(id))
        };
        if let Some(id) = symbol.filter(is_missing) {
            return Err(self.error_for(Fault::Undefined(id)));
        }
        // Another object's symbol may replace a global one.
        let is_own = is_raw || symbol.is_some_and(|id| self.symbols[id].is_local());
        let position = value.position(&self.symbols);
        let distance = match position.filter(|to| is_own && to.section == at.section) {
            _ if part.is_some_and(|part| part.base == Base::Paired) => {
                self.partners_distance(position, by_place)?
            }
            Some(to) => Some(to.offset.wrapping_sub(at.offset).cast_signed()),
            None => absolute
                .zip(self.terms.origin.address_of(at))
                .map(|(to, from)| to.wrapping_sub(from)),
        };
        let linking = match symbol.filter(|_| !is_raw) {
            None => Linking::Refused,
            Some(_) if self.target.format.elf.has_addends => Linking::Relocated,
            Some(_) => Linking::InPlace(
                self.base_in_file(value, part).map_or(value.addend, |it| it.offset.cast_signed()),
            ),
        };
        Ok(Err(Address { absolute, distance, part, linking }))
    }

    fn unlinkable(&self, fault: Fault) -> Error {
        match (fault, self.error_for(fault)) {
            (Fault::Undefined(_), error)
                if self.format != Format::Raw && error.help().is_none() =>
            {
                error.with_help(
                    "a linker can add a constant to a symbol and take a part, but no more",
                )
            }
            (_, error) => error,
        }
    }

    /// The distance that the sentence at `position` has taken a part of, unless a linker must say.
    fn partners_distance(
        &mut self,
        position: Option<Position>,
        by_place: &[&Late],
    ) -> Result<Option<i64>> {
        let found = position.and_then(|at| {
            let key = |late: &&Late| (late.at.section, late.at.offset);
            let partner =
                by_place[by_place.binary_search_by_key(&(at.section, at.offset), key).ok()?];
            let (term, _) = partner.sentence.deferred().next()?;
            let base = self.terms.part_of(term).0?.base;
            matches!(base, Base::Relative | Base::Linker).then_some((term, at, base))
        });
        let Some((term, at, base)) = found else {
            let message = "this must be the label of the instruction that has the other part";
            return Err(Error::new(ErrorKind::InvalidOperand, Span::default(), message));
        };
        let address = self.known(term, at, by_place)?.err();
        Ok(address.and_then(|address| address.distance).filter(|_| base == Base::Relative))
    }

    /// The place that `value` is, if a file need know it only by its section.
    fn base_in_file(&self, value: Relocatable, part: Option<&Part>) -> Option<Position> {
        let is_local = value.plus.is_some_and(|id| self.symbols[id].is_local());
        let needs_name = part.is_some_and(|part| part.base == Base::Linker);
        value.position(&self.symbols).filter(|_| is_local && !needs_name)
    }

    /// Warns if `symbol` is more likely a register that has got into the wrong place.
    fn doubt_name(&mut self, symbol: Option<SymbolId>, site: Site) {
        let is_unknown = |&id: &SymbolId| {
            self.symbols[id].definition == Definition::Undefined
                && self.symbols[id].binding.is_none()
        };
        let name = symbol.filter(is_unknown).map(|id| self.symbols.name(id));
        if let Some(name) = name.filter(|name| self.arch.parse_register(name).is_ok()) {
            let message = format!(
                "no register can stand here, so `{name}` is taken for another object's symbol"
            );
            self.report(site, Diagnostic::new(Severity::Warning, message));
        }
    }

    /// The relocation for a word of data that is a part of an address, if it needs and has one.
    pub fn part_in_data(&mut self, fixup: &Fixup) -> Option<Reference> {
        let (part, whole) = self.terms.part_of(fixup.term);
        let kind = RelocationKind(self.target.format.relocation_named(part?.data?)?);
        let Relocatable { plus, minus, addend, specifier } = self.value_of(whole).ok()?;
        let fits =
            matches!(fixup.slot, Slot::Data(size) if [0, size.into()].contains(&kind.size()));
        let is_linked =
            self.format == Format::Relocatable && minus.is_none() && specifier.is_none();
        (fits && is_linked).then_some(Reference { at: fixup.at, kind, symbol: Some(plus?), addend })
    }

    fn reference_for(&mut self, late: &Late, reference: &phrase::Reference) -> Result<Reference> {
        let name = reference.relocation;
        let kind =
            self.target.format.relocation_named(name).map(RelocationKind).ok_or_else(|| {
                Error::new(ErrorKind::UnknownName, Span::default(), format!("there is no `{name}`"))
            })?;
        let (written, whole) = self.terms.part_of(reference.term);
        let value = self.value_of(whole)?;
        let label = |at: Position, this: &mut Self| Some(this.symbols.nameless(at.into()));
        let (symbol, addend) = match self.base_in_file(value, reference.part) {
            // The other part is in the first instruction of this very sentence.
            _ if written.is_none() && reference.part.is_some_and(|it| it.base == Base::Paired) => {
                (label(late.at, self), 0)
            }
            _ if self.target.format.elf.has_addends => (value.plus, value.addend),
            Some(place) => (label(Position { offset: 0, ..place }, self), 0),
            None => (value.plus, 0),
        };
        let offset = reference.offset + reference.slot.relocation_offset(self.arch, kind.size());
        let at = Position { offset: late.at.offset + offset as u64, ..late.at };
        if reference.part.is_none() && !reference.slot.is_branch() {
            self.doubt_name(symbol, late.site);
        }
        Ok(Reference { at, kind, symbol, addend })
    }
}
