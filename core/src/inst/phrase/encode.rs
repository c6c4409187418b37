//! A phrase's values to instructions: the first of its readings that takes them.

use arrayvec::ArrayVec;

use super::refusal::Failure;
use super::{Holes, Sentence};
use crate::expr::{Base, Deferred, Part};
use crate::inst::trailer::Trailer;
use crate::syntax::{Bits, Misfit};
use crate::table::{
    Action, Demand, Given, Kind, Mapping, OperandSlot, Phrasebook, Presence, Reading, Shape, Step,
};
use crate::{Arch, Error, ErrorKind, Instruction, Operand, Result, Span, Statement, Value};

/// The most instructions that one line stands for.
const MAX_INSTRUCTIONS: usize = 16;
/// How deep phrases may stand for others, and how many may be tried for one line.
const MAX_DEPTH: u8 = 16;
const MAX_TRIES: u16 = 2000;

/// Where a sentence goes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Place {
    pub address: Option<i64>,
    /// The fewest bytes that it may take.
    pub at_least: usize,
}

/// What is known of a value that is no constant.
#[derive(Debug, Clone, Copy)]
pub struct Address {
    pub absolute: Option<i64>,
    /// From the sentence's first byte. For a paired part, that which the other part is of.
    pub distance: Option<i64>,
    pub part: Option<&'static Part>,
    pub linking: Linking,
}

/// What becomes of an [`Address`] where too little is known of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Linking {
    /// It fits nowhere.
    Refused,
    /// More will be known. Until then it fits wherever a symbol can.
    Guess,
    /// It fits where there is a relocation, and the field is 0.
    Relocated,
    /// Likewise, but the field holds this addend.
    InPlace(i64),
}

impl Address {
    pub const GUESS: Self = Self { linking: Linking::Guess, ..Self::at(None, None) };

    pub(super) const fn at(absolute: Option<i64>, distance: Option<i64>) -> Self {
        Self { absolute, distance, part: None, linking: Linking::Refused }
    }
}

/// The instructions that a sentence stands for.
#[derive(Debug, Default)]
pub struct Expansion {
    pub instructions: ArrayVec<Instruction, MAX_INSTRUCTIONS>,
    pub references: ArrayVec<Reference, MAX_INSTRUCTIONS>,
}

impl Expansion {
    /// In bytes.
    pub fn size(&self) -> usize {
        self.instructions.iter().map(Instruction::len).sum()
    }
}

/// An operand that is still to be filled in.
#[derive(Debug, Clone, Copy)]
pub struct Reference {
    pub term: Deferred,
    pub span: Span,
    /// Where its instruction starts in the sentence.
    pub offset: usize,
    pub slot: &'static OperandSlot,
    pub part: Option<&'static Part>,
    /// Empty in a guess, and where the relocation of an earlier instruction covers it.
    pub relocation: &'static str,
}

/// A value on its way through the readings.
#[derive(Debug, Clone, Copy)]
pub(super) struct Item {
    /// If there is an `address`, this has only its term.
    operand: Operand,
    address: Option<Address>,
    span: Span,
}

impl Item {
    pub fn new(operand: Operand) -> Self {
        Self { operand, address: None, span: Span::default() }
    }

    /// A symbol that is written nowhere.
    pub fn symbol(address: Address) -> Self {
        Self { address: Some(address), ..Self::new(Value::Deferred(Deferred(0)).into()) }
    }
}

impl Sentence {
    /// `know` gives the constant that a deferred value has come to, or else what is known of it.
    pub fn encode(
        &self,
        place: Place,
        know: &mut dyn FnMut(Deferred) -> Result<i64, Address>,
    ) -> Result<Expansion> {
        let items = self.values.iter().map(|&(operand, span)| match operand.value {
            Value::Deferred(term) => match know(term) {
                Ok(value) => Item { operand: operand.with_value(value), address: None, span },
                Err(address) => Item { operand, address: Some(address), span },
            },
            _ => Item { operand, address: None, span },
        });
        let mut encoder = Encoder::new(self.arch, self.book, place.address, self.trailer.form);
        if !encoder.phrase(self.phrase, &Holes::from_iter(items), place.at_least, 0) {
            return Err(self.refusal(encoder.failure));
        }
        let Trailer { spare, is_unchecked, .. } = self.trailer;
        if spare != 0 && encoder.out.instructions.len() > 1 {
            let message = "only a single instruction has spare bits";
            return Err(Error::new(ErrorKind::InvalidModifier, self.span, message));
        }
        for instruction in &mut encoder.out.instructions {
            let mut statement = Statement::new(instruction.opcode());
            (statement.span, statement.is_unchecked) = (self.span, is_unchecked);
            statement.spare = (spare != 0).then_some((spare, self.span));
            *instruction = statement.finish(*instruction)?;
        }
        Ok(encoder.out)
    }
}

pub(super) struct Encoder {
    arch: &'static Arch,
    book: &'static Phrasebook,
    address: Option<i64>,
    /// What `form:` asks for.
    form: Option<&'static str>,
    tries: u16,
    failure: Option<Failure>,
    pub out: Expansion,
}

/// What a slot gets.
enum Content {
    Operand(Operand),
    /// A branch target, in bytes from its instruction.
    Distance(i64),
    Nothing,
}

impl Encoder {
    pub fn new(
        arch: &'static Arch,
        book: &'static Phrasebook,
        address: Option<i64>,
        form: Option<&'static str>,
    ) -> Self {
        Self { arch, book, address, form, tries: 0, failure: None, out: Expansion::default() }
    }

    /// Appends the instructions of `phrase`, and returns whether it has any for these values.
    pub fn phrase(&mut self, phrase: u16, items: &[Item], at_least: usize, depth: u8) -> bool {
        self.tries = self.tries.saturating_add(1);
        if depth == MAX_DEPTH || self.tries > MAX_TRIES {
            return false;
        }
        let (book, start) = (self.book, self.mark());
        let end = self.out.size() + at_least;
        book.phrases[usize::from(phrase)].readings.iter().any(|&reading| {
            let reading = &book.readings[usize::from(reading)];
            if !self.admits(reading, items) {
                return false;
            }
            let is_done = match reading.action {
                Action::Form { form, holes } => self.form(form, holes, items),
                Action::Steps { steps: [step] } => self.step(step, items, None, at_least, depth),
                Action::Steps { steps } => self.form.is_none() && self.steps(steps, items, depth),
            };
            let is_done = is_done && (at_least == 0 || self.out.size() >= end);
            if !is_done {
                self.go_back(start);
            }
            is_done
        })
    }

    fn mark(&self) -> (usize, usize) {
        (self.out.instructions.len(), self.out.references.len())
    }

    fn go_back(&mut self, (instructions, references): (usize, usize)) {
        self.out.instructions.truncate(instructions);
        self.out.references.truncate(references);
    }

    fn admits(&self, reading: &Reading, items: &[Item]) -> bool {
        let meets = |(demand, item): (&Demand, &Item)| match *demand {
            Demand::Any => true,
            Demand::Same { hole } => item.operand == items[usize::from(hole)].operand,
            Demand::Only { constant } => item.operand == constant.value.into(),
        };
        let passes = |&(given, ranges): &(Given, &[(i64, i64)])| {
            let Some(item) = self.given(given, items, None) else { return false };
            let value = match (item.operand.value, item.address) {
                (_, Some(Address { linking: Linking::Guess, .. })) => return true,
                (_, Some(address)) => self.value_of(address),
                (Value::Integer(value), _) => Some(value),
                _ => None,
            };
            value.is_some_and(|it| ranges.iter().any(|&(first, last)| (first..=last).contains(&it)))
        };
        reading.holes.iter().zip(items).all(meets) && reading.guards.iter().all(passes)
    }

    /// `end` is where the steps end in the sentence, once that is known.
    fn given(&self, given: Given, items: &[Item], end: Option<usize>) -> Option<Item> {
        let (item, part) = match given {
            Given::Constant { constant } => return Some(Item::new(constant.value.into())),
            Given::End => {
                return Some(Item::symbol(
                    end.map_or(Address::GUESS, |end| Address::at(None, Some(end as i64))),
                ));
            }
            Given::Hole { hole, part: None } => return Some(items[usize::from(hole)]),
            Given::Hole { hole, part: Some(part) } => (items[usize::from(hole)], part),
        };
        let address = match (item.address, item.operand.value) {
            (None, Value::Integer(value)) if part.base == Base::Absolute => {
                return Some(Item { operand: part.of(value).into(), ..item });
            }
            (None, Value::Integer(value)) => self.constant_address(value),
            (Some(address @ Address { part: None, .. }), _) => address,
            _ => return None,
        };
        Some(Item { address: Some(Address { part: Some(part), ..address }), ..item })
    }

    fn constant_address(&self, value: i64) -> Address {
        Address::at(Some(value), self.address.map(|own| value.wrapping_sub(own)))
    }

    fn step(
        &mut self,
        step: &Step,
        items: &[Item],
        end: Option<usize>,
        at_least: usize,
        depth: u8,
    ) -> bool {
        let mut own = Holes::new();
        step.values.iter().all(|&it| self.given(it, items, end).map(|it| own.push(it)).is_some())
            && self.phrase(step.phrase, &own, at_least, depth + 1)
    }

    /// Where the steps end may bear on their length, so it is tried until the two agree.
    fn steps(&mut self, steps: &[Step], items: &[Item], depth: u8) -> bool {
        let has_end = steps.iter().flat_map(|step| step.values).any(|it| matches!(it, Given::End));
        let (start, mut end) = (self.mark(), None);
        while steps.iter().all(|step| self.step(step, items, end, 0, depth)) {
            if !has_end || end.replace(self.out.size()) == Some(self.out.size()) {
                return true;
            }
            self.go_back(start);
        }
        false
    }

    fn form(&mut self, index: u16, holes: &[Option<u8>], items: &[Item]) -> bool {
        let (form, shape) = self.arch.form(index);
        if !self.arch.has(shape) || self.form.is_some_and(|name| !shape.names.contains(&name)) {
            return false;
        }
        let (mut bits, mut target) = (Bits::new(form.bits, shape.fixed), None);
        let slots = || shape.slots.iter().copied().zip(holes).enumerate();
        // A selected operand depends on other fields, so it comes last.
        let plain = slots().filter(|(_, (slot, _))| !slot.is_selected());
        for (place, (slot, hole)) in plain.chain(slots().filter(|(_, (it, _))| it.is_selected())) {
            let Some(hole) = hole else {
                if bits.write(slot.field, slot.omitted_code()).is_err() {
                    return false;
                }
                continue;
            };
            let mut item = items[usize::from(*hole)];
            let outcome = self.content(shape, slot, item).and_then(|content| match content {
                Content::Operand(operand) => {
                    item.operand = operand;
                    slot.encode(&operand, &mut bits)
                }
                Content::Distance(distance) => {
                    target = Some((slot, distance, item));
                    Ok(())
                }
                Content::Nothing => Ok(()),
            });
            if let Err(misfit) = outcome {
                let progress = (place, misfit != Misfit::Kind);
                let Item { operand, span, .. } = item;
                return self.fail(Failure { progress, branch: None, slot, operand, span, misfit });
            }
        }
        let mut instruction = Instruction::from_bits(self.arch, index, &bits);
        if let Some((slot, distance, item)) = target {
            let Some(branch) = instruction.branching_by(distance) else {
                return self.fail(Failure {
                    progress: (usize::MAX, true),
                    branch: Some(instruction),
                    slot,
                    operand: distance.into(),
                    span: item.span,
                    misfit: Misfit::Range,
                });
            };
            instruction = branch;
        }
        self.out.instructions.try_push(instruction).is_ok()
    }

    fn fail(&mut self, failure: Failure) -> bool {
        // What goes wrong in a later step says less than why a single instruction would not do.
        let is_better =
            |old: &Failure| self.out.instructions.is_empty() && old.progress <= failure.progress;
        if self.failure.as_ref().is_none_or(is_better) {
            self.failure = Some(failure);
        }
        false
    }

    /// The number that `address` is in the next instruction, if that is known.
    fn value_of(&self, address: Address) -> Option<i64> {
        let Some(part) = address.part else { return address.absolute };
        let whole = match part.base {
            Base::Absolute => address.absolute,
            Base::Relative => address.distance.map(|it| it.wrapping_sub(self.out.size() as i64)),
            Base::Paired => address.distance,
            Base::Linker => None,
        };
        whole.map(|whole| part.of(whole))
    }

    #[inline]
    fn content(
        &mut self,
        shape: &Shape,
        slot: &'static OperandSlot,
        item: Item,
    ) -> Result<Content, Misfit> {
        let mapping = slot.mapping();
        match (item.address, item.operand.value) {
            (Some(_), _) if mapping.is_some_and(|it| it.is_constant) => Err(Misfit::Unresolved),
            (Some(address), _) => self.content_for(address, shape, slot, item),
            (_, Value::Integer(value)) if mapping.is_some_and(|it| it.is_address) => {
                self.content_for(self.constant_address(value), shape, slot, item)
            }
            (_, Value::Integer(value)) if mapping.is_some_and(|it| it.is_in_region) => {
                Ok(Content::Operand(self.in_region(slot, value).into()))
            }
            // A distance that the line gives is from its start, and would be wrong in a later step.
            _ if slot.is_branch() && item.span != Span::default() && self.out.size() != 0 => {
                Err(Misfit::Range)
            }
            _ => Ok(Content::Operand(item.operand)),
        }
    }

    #[inline(never)]
    fn content_for(
        &mut self,
        address: Address,
        shape: &Shape,
        slot: &'static OperandSlot,
        item: Item,
    ) -> Result<Content, Misfit> {
        let (offset, mapping) = (self.out.size(), slot.mapping());
        let relocation = match address.part {
            None => mapping.and_then(|it| it.relocation),
            Some(Part { relocations: [], .. }) => None,
            Some(Part { relocations, .. }) => {
                let own = relocations.iter().find(|(format, _)| *format == shape.format.name);
                Some(own.ok_or(Misfit::Unresolved)?.1)
            }
        };
        let is_target = slot.is_branch() && address.part.is_none();
        let content = |value: i64| match is_target {
            true => Content::Distance(value),
            false => Content::Operand(item.operand.with_value(value)),
        };
        let known = match is_target {
            true => address.distance.map(|it| it.wrapping_sub(offset as i64)),
            false if mapping.is_some_and(|it| it.is_in_region) => {
                self.value_of(address).map(|value| self.in_region(slot, value))
            }
            false => self.value_of(address),
        };
        let (content, relocation) = match (known, address.linking, relocation) {
            (Some(value), ..) => return Ok(content(value)),
            (_, Linking::Guess, _) if slot.takes_numbers() => (Content::Nothing, ""),
            (_, Linking::Relocated, Some(name)) => (Content::Nothing, name),
            (_, Linking::InPlace(addend), Some(name)) => {
                (content(address.part.map_or(addend, |part| part.of(addend))), name)
            }
            _ if slot.takes_numbers() => return Err(Misfit::Unresolved),
            _ => return Err(Misfit::Kind),
        };
        if let Value::Deferred(term) = item.operand.value {
            let (span, part) = (item.span, address.part);
            let reference = Reference { term, span, offset, slot, part, relocation };
            self.out.references.try_push(reference).map_err(|_| Misfit::Unresolved)?;
        }
        Ok(content)
    }

    /// `value` without its high bits, if those are the same as in the address of the instruction.
    fn in_region(&self, slot: &OperandSlot, value: i64) -> i64 {
        let high = slot.region();
        let own = self.address.map(|start| start.wrapping_add(self.out.size() as i64));
        if own.is_some_and(|own| (own ^ value) & high == 0) { value & !high } else { value }
    }

    /// Whether it has made just `wanted`, but for spare bits and for a label that may be anywhere.
    pub fn has_made(&self, wanted: &Instruction, spare: u128, relocation: Option<&str>) -> bool {
        let ([made], references) = (&self.out.instructions[..], &self.out.references) else {
            return false;
        };
        let guessed = references.iter().filter(|_| relocation.is_none());
        let guessed = guessed.fold(0, |all, it| all | it.slot.field.mask());
        let decoded = || made.arch.decode_bits(made.bits & !guessed | wanted.bits & guessed);
        let form =
            if made.shape.is_input_only { decoded().map(|it| it.form) } else { Some(made.form) };
        form == Some(wanted.form)
            && (made.bits ^ spare ^ wanted.bits) & !guessed == 0
            && relocation.is_none_or(|name| references.iter().map(|it| it.relocation).eq([name]))
    }
}

impl OperandSlot {
    pub(super) fn mapping(&self) -> Option<&'static Mapping> {
        match self.kind {
            Kind::Number { number } => number.mapping,
            _ => None,
        }
    }

    /// Where a relocation of `size` bytes goes in its instruction: at the start, unless its field is
    /// just so many bytes.
    pub fn relocation_offset(&self, arch: &Arch, size: usize) -> usize {
        let mask = arch.turn_units(self.field.mask());
        let (first, width) = (mask.trailing_zeros(), mask.count_ones());
        let is_word = first % 8 == 0 && mask.unbounded_shr(first).trailing_ones() == width;
        if is_word && size != 0 && width as usize == 8 * size { first as usize / 8 } else { 0 }
    }

    /// The bits of an address that are above those which it holds.
    pub(super) fn region(&self) -> i64 {
        let scale = if let Kind::Number { number } = self.kind { number.scale } else { 1 };
        (-1_i64).unbounded_shl(self.field.width() + scale.ilog2())
    }

    /// Its code where a template leaves it out.
    pub(super) fn omitted_code(&self) -> u64 {
        if let Presence::Optional { code } = self.presence { code } else { 0 }
    }

    pub fn takes_numbers(&self) -> bool {
        self.cases().any(|case| case.codes().is_none_or(|codes| codes.has_numbers()))
    }
}
