//! Operands whose registers other fields count, and lists of registers in brackets.

use indexmap::IndexMap;
use isaform_core::table::{Access, Condition, Field, Kind, OperandSlot, Separator};

use super::formats::Format;
use super::operands::{Operand, Operands, Options, plain_slot, substitute};
use super::schema::{self, Signature};
use super::values::Values;
use crate::keep::{KeepAll, shared};
use crate::report::Name;

/// The most bits that the widths of one operand may depend on. Each value is tried.
const MAX_SELECTOR_BITS: u32 = 10;

/// An operand written as `"out name: a+b"` or `"name: [a, inout b+c]"`.
pub struct Counted {
    name: String,
    is_list: bool,
    /// Each item's access, and the terms of its sum.
    items: Vec<(Access, Vec<String>)>,
}

/// A term of a sum: the field that it depends on, and the registers for each of its values.
type Term = (Field, Vec<u8>);

/// The access and the terms of one item.
type Sum = (Access, Vec<Term>);

/// The access and the number of registers of one item.
type Item = (Access, u8);

/// An item's field, or a field as wide and its byte in the tail.
type Place = (Field, Option<u8>);

fn split_access(text: &str, otherwise: Access) -> (Access, &str) {
    match text.trim().split_once(' ') {
        Some(("out", rest)) => (Access::Write, rest.trim()),
        Some(("inout", rest)) => (Access::ReadWrite, rest.trim()),
        _ => (otherwise, text.trim()),
    }
}

impl Operands<'_> {
    /// The operand `written`, if it is a list or has a width.
    pub fn counted(&self, written: &Name, call: &Name) -> Option<Counted> {
        let arguments: Vec<_> = call.get_ref().split_whitespace().skip(1).collect();
        let text = substitute(written.get_ref(), &arguments)?;
        let (head, body) = text.split_once(':').map(|(head, body)| (head, body.trim()))?;
        let list = body.strip_prefix('[').and_then(|body| body.strip_suffix(']'));
        if list.is_none() && !body.contains('+') && self.cx.schema.widths.get(body).is_none() {
            return None;
        }
        let (access, name) = split_access(head, Access::Read);
        let items = list.unwrap_or(body).split(',').map(|item| {
            let (access, sum) = split_access(item, access);
            (access, sum.split('+').map(|term| term.trim().to_owned()).collect())
        });
        Some(Counted { name: name.into(), is_list: list.is_some(), items: items.collect() })
    }

    /// How many items the signature's list may have in this format. Each length is a form.
    pub fn list_lengths(&self, format: &Format, signature: &Signature, call: &Name) -> Vec<usize> {
        let operands = signature.operands.iter().flatten().filter(|it| it.get_ref().contains('['));
        let place = { operands }.find_map(|it| format.operands.get(&*self.counted(it, call)?.name));
        place.map_or(vec![1], |it| (it.fewest.unwrap_or(1)..=places(it).len()).collect())
    }

    /// One operand for each item. A list that never has `length` items gives `None`, and no error.
    pub fn counted_operands(
        &mut self,
        format: &Format,
        counted: &Counted,
        written: &Name,
        length: usize,
    ) -> Option<Vec<Operand>> {
        let place = format.find_operand(&written.with(&counted.name), self.cx.report)?;
        let fields = places(place);
        let (length, room) = if counted.is_list { (length, fields.len()) } else { (1, 1) };
        let (selector, sums) = self.sums(format, counted, written)?;
        let mut cases = IndexMap::<Vec<Item>, Vec<(u64, u64)>>::new();
        for value in 0..1 << selector.width() {
            // With room for one more, no item of a list that is too long looks like a range.
            let room = room + usize::from(counted.is_list && place.singles == Some(true));
            let items = items(&sums, selector.place(value), room);
            if items.len() == length {
                let ranges = cases.entry(items).or_default();
                match ranges.last_mut() {
                    Some((_, last)) if *last + 1 == value => *last = value,
                    _ => ranges.push((value, value)),
                }
            }
        }
        let operand = |(index, &(field, byte)): (usize, &Place)| {
            let (&(access, usual), is_last) = (&cases.first()?.0[index], index + 1 == length);
            let separator = match (counted.is_list, index == 0, is_last) {
                (true, true, true) => Separator::ListOfOne,
                (true, true, false) => Separator::ListStart,
                (true, false, true) => Separator::ListEnd,
                _ => Separator::Comma,
            };
            let bare = plain_slot(&counted.name, field, access, separator);
            // The last item also says for which values the list has this length.
            let is_selected = is_last && selector.width() != 0;
            let slack = if is_last { self.slack(counted) } else { 0 };
            let slot =
                if is_selected || slack != 0 || cases.keys().any(|items| items[index].1 != usual) {
                    let mut slots = Vec::new();
                    for (items, values) in &cases {
                        for registers in sizes(items[index].1, slack, place) {
                            let slot = self.of_width(&bare, byte, registers, place, written)?;
                            let when =
                                Condition { field: selector, values: values.clone().keep_all() };
                            slots.push((when, shared(slot)));
                        }
                    }
                    OperandSlot {
                        field: Field::EMPTY,
                        kind: Kind::Selected { cases: slots.keep_all() },
                        ..bare
                    }
                } else {
                    self.of_width(&bare, byte, usual, place, written)?
                };
            let (slot, written) = (shared(slot), written.clone());
            Some(Operand { slot, alias: None, is_half: false, written })
        };
        fields.iter().take(length).enumerate().map(operand).collect()
    }

    /// How many more registers than its widths call for the operand may be written with.
    fn slack(&self, counted: &Counted) -> u8 {
        let terms = counted.items.iter().flat_map(|(_, terms)| terms);
        let widths = terms.filter_map(|name| self.cx.schema.widths.get(name));
        let slack = widths.filter_map(|it| it.most?.checked_sub(*it.registers.iter().max()?));
        slack.fold(0, u8::saturating_add)
    }

    /// All the bits that the operand depends on, and the terms of each item.
    fn sums(
        &mut self,
        format: &Format,
        counted: &Counted,
        written: &Name,
    ) -> Option<(Field, Vec<Sum>)> {
        let (mut runs, mut sums) = (Vec::new(), Vec::new());
        for (access, names) in &counted.items {
            let terms = names.iter().map(|name| self.term(format, name, written));
            let terms: Vec<_> = terms.collect::<Option<_>>()?;
            for run in terms.iter().flat_map(|(field, _)| field.runs()) {
                if !runs.contains(&run) {
                    runs.push(run);
                }
            }
            sums.push((*access, terms));
        }
        let Some(selector) = Field::of_runs(runs).filter(|it| it.width() <= MAX_SELECTOR_BITS)
        else {
            let message = format!("widths depend on at most {MAX_SELECTOR_BITS} bits, in 4 runs");
            return self.cx.report.fail(written.span(), message);
        };
        Some((selector, sums))
    }

    fn term(&mut self, format: &Format, name: &str, written: &Name) -> Option<Term> {
        if let Some(ty) = self.cx.schema.types.get(name) {
            return Some((Field::EMPTY, vec![ty.registers.unwrap_or(1)]));
        }
        let width = self.cx.schema.widths.find(&written.with(name), self.cx.report)?;
        let field = format.joined_field(&width.by, self.cx.report)?;
        if Some(width.registers.len()) != 1usize.checked_shl(field.width()) {
            let span = width.by.first().map_or(written.span(), Name::span);
            let message =
                format!("`{name}` needs a count for each value of {} bits", field.width());
            return self.cx.report.fail(span, message);
        }
        Some((field, width.registers.clone()))
    }

    fn of_width(
        &mut self,
        bare: &OperandSlot,
        byte: Option<u8>,
        registers: u8,
        place: &schema::Slot,
        written: &Name,
    ) -> Option<OperandSlot> {
        let ty = schema::Type { registers: Some(registers), ..schema::Type::default() };
        let mut slot = *bare;
        self.fill_coded(&mut slot, ("", &ty), place, &Options::default(), 0, written)?;
        self.check_fit(&slot, written)?;
        let (Some(byte), Some(codes)) = (byte, slot.codes()) else { return Some(slot) };
        if codes.plain.len() != codes.choices.len() {
            return self.cx.report.fail(written.span(), "a `tail` holds only plain registers");
        }
        Some(OperandSlot { field: Field::EMPTY, kind: Kind::InTail { codes, byte }, ..slot })
    }
}

/// Where each item of a list goes.
fn places(place: &schema::Slot) -> Vec<Place> {
    let fields = place.at.iter().chain(&place.more).map(|&field| (field, None));
    let tail = (0..place.tail.unwrap_or(0)).map(|byte| (Field::new(0, u8::BITS), Some(byte)));
    fields.chain(tail).collect()
}

/// The items that `bits` call for. The last of the `room` fields takes all that remain.
fn items(sums: &[Sum], bits: u128, room: usize) -> Vec<Item> {
    let count = |(field, registers): &Term| registers[field.get(bits) as usize];
    let total = |terms: &[Term]| terms.iter().map(count).fold(0, u8::saturating_add);
    let mut items: Vec<_> = match sums {
        [(access, terms)] => vec![(*access, 1); total(terms).into()],
        _ => sums.iter().map(|(access, terms)| (*access, total(terms))).collect(),
    };
    items.retain(|&(_, registers)| registers != 0);
    let rest = items.split_off(room.min(items.len()));
    if let Some((_, last)) = items.last_mut() {
        *last = rest.iter().fold(*last, |all, (_, registers)| all.saturating_add(*registers));
    }
    items
}

/// `registers`, and then each larger number that may be written in its place.
fn sizes(registers: u8, slack: u8, place: &schema::Slot) -> indexmap::IndexSet<u8> {
    let plain = registers..=registers.saturating_add(slack);
    let covers = |values: &Values| {
        let is_in =
            |size: u8| values.0.iter().any(|&(first, last)| (first..=last).contains(&size.into()));
        plain.clone().any(is_in)
    };
    let paddings = place.padded.iter().flat_map(schema::OneOrMore::as_slice);
    plain.clone().chain(paddings.filter(|it| covers(&it.from)).map(|it| it.to)).collect()
}
