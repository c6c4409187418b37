//! An attribute that stands for an operand, by the items of its layout or the counts of its wait.

use alloc::format;
use alloc::vec::Vec;

use compact_str::{CompactString, format_compact};

use super::MODIFIERS;
use super::attributes::{name_for, value_for};
use super::value::{AttributeValue, Entry};
use crate::layout::Layout;
use crate::table::{Attribute, AttributeKey, KeyMeaning, Kind, OperandSlot, Slot};
use crate::{Error, ErrorKind, Opcode, Result, Span};

type Stems = &'static [(&'static str, &'static str)];

/// The entries of such an attribute.
pub struct Items<'a> {
    pub of: &'static Attribute,
    entries: &'a [Entry],
    pub span: Span,
}

/// What an item is set to.
enum ItemValue {
    Number(i64),
    Name(CompactString),
}

fn only_slot(opcode: Opcode) -> Option<&'static OperandSlot> {
    match *opcode.shapes().next()?.slots {
        [slot] => Some(slot),
        _ => None,
    }
}

/// The layout of the only operand of `opcode`.
pub fn only_layout(opcode: Opcode) -> Option<&'static Layout> {
    match only_slot(opcode)?.kind {
        Kind::Layout { layout } => Some(layout),
        _ => None,
    }
}

impl<'a> Items<'a> {
    /// `None` unless one of `entries` is about an item or a counter.
    pub fn new(of: &'static Attribute, entries: &'a [Entry], span: Span) -> Option<Self> {
        let items = Self { of, entries, span };
        let is_part = |key: &&AttributeKey| {
            key.counter.is_some() || matches!(key.meaning, KeyMeaning::Item { .. })
        };
        of.keys.iter().filter(is_part).any(|key| items.entry(key).is_some()).then_some(items)
    }

    fn entry(&self, key: &AttributeKey) -> Option<&'a Entry> {
        self.entries.iter().find(|it| *it.key == key.name && !it.value.is_unset(key.unset))
    }

    /// The operand of `opcode` that they stand for. `None` if they are only notes to it.
    pub fn operand(&self, opcode: Opcode) -> Result<Option<u64>> {
        let mut items: Vec<_> = item_keys(self.of).map(|(_, item, _)| item).collect();
        items.dedup();
        let layout = only_layout(opcode).filter(|it| items.iter().any(|i| it.item(i).is_some()));
        match layout {
            Some(layout) => self.by_items(layout, &items).map(Some),
            None => match self.by_counters(opcode)? {
                None if item_keys(self.of).any(|(key, ..)| self.entry(key).is_some()) => {
                    Err(self.is_not_for(opcode))
                }
                operand => Ok(operand),
            },
        }
    }

    pub fn is_not_for(&self, opcode: Opcode) -> Error {
        let message = format!("`{MODIFIERS}{}` is not for `{opcode}`", self.of.name);
        Error::new(ErrorKind::InvalidModifier, self.span, message)
    }

    fn by_items(&self, layout: &Layout, items: &[&str]) -> Result<u64> {
        items.iter().try_fold(layout.default_in(crate::layout::Style::Asm), |bits, item| {
            let Some(value) = self.item(item)? else { return Ok(bits) };
            let set = |slot: &Slot| match &value {
                ItemValue::Number(number) => slot.with_number(bits, (*number).try_into().ok()?),
                ItemValue::Name(name) => slot.with_name(bits, name),
            };
            layout.item(item).and_then(set).ok_or_else(|| {
                let message = match value {
                    ItemValue::Number(number) => format!("`{item}` cannot be {number}"),
                    ItemValue::Name(name) => format!("`{item}` cannot be `{name}`"),
                };
                Error::new(ErrorKind::OutOfRange, self.span, message)
            })
        })
    }

    fn item(&self, item: &str) -> Result<Option<ItemValue>> {
        let (mut stem, mut sum, mut is_given) = (None, 0_i64, false);
        for (key, _, stems) in item_keys(self.of).filter(|it| it.1 == item) {
            stem = stem.or(stems.first().map(|_| ""));
            let Some(entry) = self.entry(key) else { continue };
            let text = entry.value.scalar().map(|it| it.text());
            is_given = true;
            if !stems.is_empty() {
                let found = stems.iter().find(|it| text == Some(it.0));
                let names = || stems.iter().map(|it| it.0).collect::<Vec<_>>().join(", ");
                stem = Some(found.ok_or_else(|| entry.needs(&format!("one of {}", names())))?.1);
            } else if !key.names.is_empty() {
                let name = name_for(key, entry)?.or(text).ok_or_else(|| entry.needs("a name"))?;
                return Ok(Some(ItemValue::Name(name.into())));
            } else {
                sum = sum.saturating_add(entry.number()?);
            }
        }
        Ok(is_given.then(|| match stem {
            None => ItemValue::Number(sum),
            Some(stem) if stem.is_empty() || sum == 0 => ItemValue::Name(self.of.no_stem.into()),
            Some(stem) => ItemValue::Name(format_compact!("{stem}{sum}")),
        }))
    }

    /// `None` unless `opcode` waits for counters, and some entry gives a count.
    fn by_counters(&self, opcode: Opcode) -> Result<Option<u64>> {
        let waits = opcode.arch().isa.pipeline.and_then(|it| it.waits.as_ref());
        let Some((waits, slot)) = waits.zip(only_slot(opcode)) else { return Ok(None) };
        let wait = waits.instructions.iter().find(|it| opcode.role() == Some(it.role));
        let Some(wait) = wait else { return Ok(None) };
        let counter = |index: u8| &waits.counters[usize::from(index)];
        let mut counts = alloc::vec![None::<u64>; wait.counts.len()];
        for key in self.of.keys {
            let Some((name, entry)) = key.counter.zip(self.entry(key)) else { continue };
            let index = wait.counts.iter().position(|it| counter(it.0).name == name);
            let index = index.ok_or_else(|| {
                let message = format!("`{opcode}` does not wait for `{name}`");
                Error::new(ErrorKind::InvalidModifier, entry.key.1, message)
            })?;
            let before = counts[index].unwrap_or(0);
            let room = wait.counts[index].1.max() - before;
            let count = u64::try_from(entry.number()?).ok().filter(|&count| count <= room);
            let count = count.ok_or_else(|| entry.needs(&format!("a number from 0 to {room}")))?;
            counts[index] = Some(before + count);
        }
        let placed = wait.counts.iter().zip(&counts).fold(0, |bits, (&(index, field), count)| {
            field.set(bits, count.unwrap_or(counter(index).max.into()))
        });
        Ok(counts.iter().any(Option::is_some).then(|| slot.field.get(placed)))
    }
}

fn item_keys(
    attribute: &Attribute,
) -> impl Iterator<Item = (&'static AttributeKey, &'static str, Stems)> {
    attribute.keys.iter().filter_map(|key| match key.meaning {
        KeyMeaning::Item { item, stems } => Some((key, item, stems)),
        _ => None,
    })
}

/// The entries that stand for just `operand`, the only one of `opcode`, if there are such.
pub(super) fn entries(
    attribute: &'static Attribute,
    opcode: Opcode,
    operand: u64,
) -> Option<Vec<Entry>> {
    let mut entries = Vec::new();
    for (item, slot) in only_layout(opcode)?.written_items(operand)? {
        let mut keys = item_keys(attribute).filter(|it| it.1 == item);
        let (mut key, _, stems) = keys.next()?;
        let mut name = slot.name_in(operand);
        if !stems.is_empty() {
            let mut stems = stems.iter().filter(|(_, stem)| !stem.is_empty());
            let (kind, rest) = stems.find_map(|it| Some((it.0, name?.strip_prefix(it.1)?)))?;
            entries.push(Entry::new(key.name, AttributeValue::of(kind)));
            (key, name) = (keys.next()?.0, Some(rest));
        }
        let value = name.map_or_else(|| AttributeValue::of(slot.get(operand)), AttributeValue::of);
        entries.push(Entry::new(key.name, value_for(key, value)));
    }
    let back = Items::new(attribute, &entries, Span::default())?.operand(opcode);
    (back == Ok(Some(operand))).then_some(entries)
}
