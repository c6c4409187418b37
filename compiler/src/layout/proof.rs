//! Runs the real printer and parser on a layout, and refuses it if a value does not come back.
//!
//! A small layout is tried whole. In a larger one, text can only go wrong within a slot, between
//! two slots, or where it looks like other text of the layout, so the values for those are tried.

use indexmap::IndexSet;
use isaform_core::layout::Record;
use isaform_core::table::{
    Layout, Notation, RecordLayout, RecordRow, Slot, Style, Template, TemplateToken,
};
use isaform_core::text::Hex;

use super::template::slots;

/// The most bits of a layout, and of a slot, whose values are all tried.
const ALL_OF_A_LAYOUT: u32 = 8;
const ALL_OF_A_SLOT: u32 = 5;
/// The most values of one slot that are tried with each of another's.
const MOST_IN_A_PAIR: usize = 12;

/// A value that does not come back, with the style that it fails in.
pub fn immediate(layout: &Layout) -> Option<(Style, String)> {
    let notable = notable_numbers(layout);
    let mut values: IndexSet<u64> = match layout.bits {
        ..=ALL_OF_A_LAYOUT => (0..=layout.max()).collect(),
        _ => [0, layout.max()].into_iter().chain(notable.iter().copied()).collect(),
    };
    for notation in layout.notations.iter().filter(|it| it.style.is_some()) {
        values.extend(values_of(notation, &notable, true));
    }
    let styles: IndexSet<_> = layout.styles().skip(1).chain([Style::Asm, Style::Number]).collect();
    let values = values.into_iter().filter(|&value| layout.check(value).is_ok());
    values.flat_map(|value| styles.iter().map(move |&style| (value, style))).find_map(
        |(value, style)| {
            let text = layout.display(value, style).to_string();
            let outcome = match layout.parse(&text) {
                Ok(back) if back == value => return None,
                Ok(back) => format!("which reads back as {back}"),
                Err(error) => format!("which does not read back: {}", error.message()),
            };
            Some((style, format!("the value {value} prints as `{text}`, {outcome}")))
        },
    )
}

/// A few values for each form and item of assembly, to try the layout beside other text.
pub fn typical_values(layout: &Layout) -> IndexSet<u64> {
    let asm = layout.notations.iter().filter(|it| it.style == Some(Style::Asm));
    let values = asm.flat_map(|notation| values_of(notation, &IndexSet::new(), false));
    values.chain([0, 1, layout.max()]).collect()
}

fn templates(notation: &Notation) -> impl Iterator<Item = &'static Template> {
    let items = notation.list.iter().flat_map(|list| list.items.iter().chain(list.other_items));
    notation.forms.iter().chain(items)
}

/// The numbers that a slot could print to look like text or a name of the layout.
fn notable_numbers(layout: &Layout) -> IndexSet<u64> {
    let (mut numbers, mut texts) = (IndexSet::new(), IndexSet::new());
    for piece in layout.notations.iter().flat_map(templates).flat_map(|it| it.pieces) {
        match piece.token {
            TemplateToken::Constant { value } => _ = numbers.insert(value),
            TemplateToken::Text { text } => _ = texts.insert(text),
            TemplateToken::Slot { slot } => {
                texts.extend(slot.names.iter().flat_map(|it| it.names()))
            }
        }
    }
    for radix in [10, 16] {
        let digits = texts
            .iter()
            .flat_map(|text| text.split(|it: char| !it.is_digit(radix) || it.is_uppercase()));
        numbers.extend(digits.flat_map(|digits| u64::from_str_radix(digits, radix)));
    }
    numbers
}

/// The bits for the values of `slot` that are worth trying, the most telling first.
fn slot_values(slot: &Slot, notable: &IndexSet<u64>, is_thorough: bool) -> Vec<u64> {
    let mut named = slot.names.iter().flat_map(|names| names.entries()).map(|(_, value)| value);
    let mut values: IndexSet<_> = [slot.min, slot.max].into_iter().chain(named.next()).collect();
    if is_thorough {
        let middle = slot.min + (slot.max - slot.min) / 2;
        values.extend([slot.min + 1, middle, middle.saturating_add(1), 10, 16]);
        values.extend(named.chain(notable.iter().copied()));
        values.extend((slot.min..=slot.max).take(1 << ALL_OF_A_SLOT));
    }
    let fitting = values.into_iter().filter(|value| (slot.min..=slot.max).contains(value));
    fitting.map(|value| slot.bits.place(value - slot.min) as u64).collect()
}

/// A part of a notation that can vary: its bits, and values for them.
type Variable = (u64, Vec<u64>);

fn values_of(notation: &Notation, notable: &IndexSet<u64>, is_thorough: bool) -> Vec<u64> {
    let of_slot = |slot: &Slot| (slot.bits.mask() as u64, slot_values(slot, notable, is_thorough));
    let mut values = vec![notation.default];
    let mut vary = |base: u64, variables: Vec<Variable>, reach: usize| {
        let set = |value: u64, mask: u64, bits: u64| value & !mask | bits;
        values.push(base);
        for (index, (mask, all)) in variables.iter().enumerate() {
            values.extend(all.iter().map(|&bits| set(base, *mask, bits)));
            let few = |all: &[u64], most: usize| all.iter().copied().take(most).collect::<Vec<_>>();
            for (other, others) in
                variables[index + 1..].iter().take(reach * usize::from(is_thorough))
            {
                let most = if reach == 1 { MOST_IN_A_PAIR } else { MOST_IN_A_PAIR / 3 };
                for first in few(all, most) {
                    values.extend(
                        few(others, most)
                            .into_iter()
                            .map(|bits| set(set(base, *mask, first), *other, bits)),
                    );
                }
            }
        }
    };
    // A value that a slot has text for.
    let shown = |slot: &Slot| {
        let named =
            slot.names.filter(|_| slot.digits.is_none()).and_then(|names| names.entries().next());
        slot.bits.place(named.map_or(0, |(_, value)| value - slot.min)) as u64
    };
    for form in notation.forms {
        let base = slots(form.pieces).fold(form.fixed, |base, slot| base | shown(slot));
        vary(base, slots(form.pieces).map(of_slot).collect(), 1);
    }
    if let Some(list) = &notation.list {
        let of_item = |item: &Template| {
            slots(item.pieces).next().map_or((item.owns, vec![item.fixed]), of_slot)
        };
        let required = list
            .items
            .iter()
            .filter(|it| it.owns & list.required != 0)
            .flat_map(|it| slots(it.pieces));
        let base =
            required.fold(notation.default, |base, it| base & !it.bits.mask() as u64 | shown(it));
        // With those between them left out, any two items are neighbours.
        vary(base, list.items.iter().map(of_item).collect(), list.items.len());
    }
    if let Some(union) = &notation.union {
        let flags = union.flags.entries().map(|(_, flag)| (flag, vec![flag]));
        let all = union.flags.entries().fold(0, |all, (_, flag)| all | flag);
        vary(0, [of_slot(&union.base)].into_iter().chain(flags).collect(), union.flags.printed);
        vary(all, vec![of_slot(&union.base)], 0);
    }
    values
}

/// Bytes that do not come back: all bits clear or set, or those of one field that has rules.
pub fn record(layout: &'static RecordLayout) -> Option<String> {
    let has_rules = |row: &&RecordRow| {
        row.rules.granule.is_some()
            || row.rules.within.is_some()
            || row.rules.signed
            || layout.rows.len() <= 16
    };
    let fields = layout.rows.iter().filter(has_rules).map(|row| row.low..row.low + row.width);
    let ranges =
        std::iter::once(0..0).chain(fields).flat_map(|bits| [(bits.clone(), false), (bits, true)]);
    { ranges }.find_map(|(bits, others)| {
        let bit = |index: usize| u8::from(bits.contains(&(index as u32)) != others) << (index % 8);
        let bytes: Vec<u8> =
            (0..layout.size()).map(|byte| (8 * byte..8 * byte + 8).map(bit).sum()).collect();
        let record = Record::from_bytes(layout, &bytes).ok()?;
        let outcome = match layout.builder([0; 3], &[]).parse(&record.to_string()) {
            Ok(back) if back == record => return None,
            Ok(back) => format!("reads back as {}", Hex(back.as_bytes())),
            Err(error) => format!("does not read back: {}", error.message()),
        };
        Some(format!("the text of the bytes {} {outcome}", Hex(&bytes)))
    })
}
