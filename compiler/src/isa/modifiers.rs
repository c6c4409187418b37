//! Resolves a modifier of a format, and the spellings of its values.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use isaform_core::List;
use isaform_core::table::{
    Field, ModifierSlot, ModifierStyle, Pattern, Spelling, Usage, WordMeaning,
};

use super::Context;
use super::formats::Format;
use super::operands::Operand;
use super::schema;
use super::values::Values;
use crate::keep::{Keep, KeepAll, shared};
use crate::report::Name;

const MAX_ITEMS: usize = List::CAPACITY;

/// What makes one modifier another: its format, its name, and the bits of a list.
type Key = (&'static str, String, Option<Vec<Field>>);

/// The modifiers that signatures have used, and their words.
pub struct Modifiers<'a> {
    cx: Context<'a>,
    known: HashMap<Key, Option<&'static ModifierSlot>>,
    pub words: IndexMap<&'static str, WordMeaning>,
}

impl<'a> Modifiers<'a> {
    pub fn new(cx: Context<'a>) -> Self {
        Self { cx, known: HashMap::new(), words: IndexMap::new() }
    }

    /// The modifier `name`, unless this form has none such.
    pub fn modifier(
        &mut self,
        format: &Format,
        name: &str,
        operands: &[Operand],
    ) -> Option<&'static ModifierSlot> {
        let (name, written) = format.modifiers.get_key_value(name)?;
        let mut items = written.list.as_ref().map(|list| list.0.clone());
        if !written.halves.is_empty() {
            let present = written
                .halves
                .iter()
                .filter(|half| operands.iter().any(|it| it.slot.name == half.get_ref()));
            let bit = |half: &Name| {
                format.operands.get(half).and_then(|slot| slot.half).unwrap_or_default()
            };
            items = Some(present.map(bit).collect());
            operands.iter().find(|operand| operand.is_half)?;
        }
        let key = (format.name, name.to_string(), items.clone());
        if !self.known.contains_key(&key) {
            let slot = self.modifier_slot(format, name, written, items).map(shared);
            self.known.insert(key.clone(), slot);
        }
        self.known[&key]
    }

    fn modifier_slot(
        &mut self,
        format: &Format,
        name: &Name,
        written: &schema::Modifier,
        items: Option<Vec<Field>>,
    ) -> Option<ModifierSlot> {
        let key = written.key.as_ref().unwrap_or(name.get_ref()).keep();
        let usage = match written {
            schema::Modifier { required: true, .. } => Usage::Required,
            schema::Modifier { printed: true, .. } => Usage::Printed,
            _ => Usage::Optional,
        };
        let fields = items.clone().unwrap_or_else(|| written.at.into_iter().collect());
        if fields.iter().any(|field| field.width() != 0 && !field.holds(written.default)) {
            return self.cx.report.fail(
                name.span(),
                format!("the default {} does not fit in `{name}`", written.default),
            );
        }
        let style = match (items, written.at) {
            (Some(items), None) if items.len() <= MAX_ITEMS => {
                ModifierStyle::Bits { items: items.keep_all() }
            }
            (None, Some(field)) => self.style(format, key, written, field)?,
            _ => return self.cx.report.fail(
                name.span(),
                format!(
                    "a modifier has either `at`, or a `list` or `halves` of up to {MAX_ITEMS} bits"
                ),
            ),
        };
        let keys = match &style {
            ModifierStyle::Spelt { spellings, .. } => {
                if usage == Usage::Printed
                    && !spellings.iter().any(|it| (it.first..=it.last).contains(&written.default))
                {
                    return self.cx.report.fail(
                        name.span(),
                        format!("the default {} is printed, but has no spelling", written.default),
                    );
                }
                spellings.iter().map(|it| it.key).collect::<IndexSet<_>>().keep_all()
            }
            _ => [key].keep_all(),
        };
        let slot = ModifierSlot {
            name: name.keep(),
            keys,
            mask: fields.iter().fold(0, |all, field| all | field.mask()),
            default: fields.iter().fold(0, |all, field| all | field.place(written.default)),
            usage,
            is_unordered: written.unordered,
            style,
        };
        self.note_words(&slot);
        Some(slot)
    }

    fn style(
        &mut self,
        format: &Format,
        key: &'static str,
        written: &schema::Modifier,
        field: Field,
    ) -> Option<ModifierStyle> {
        let schema = self.cx.schema;
        Some(if let Some(name) = &written.number {
            let number = schema.numbers.find(name, self.cx.report)?;
            ModifierStyle::Number { field, number: self.cx.number(name, number, format, field)? }
        } else if let Some(name) = &written.layout {
            let unknown = || self.cx.report.unknown("layout", name, self.cx.layouts.names());
            ModifierStyle::Layout {
                field,
                layout: self.cx.layouts.get(name.get_ref()).or_else(unknown)?,
            }
        } else if let Some(name) = &written.spellings {
            let mut spellings = Vec::new();
            for (text, code) in schema.spellings.find(name, self.cx.report)? {
                let Some(new) = self.spelling(format, key, text, code, field) else { continue };
                if spellings.iter().any(|old| spelt_alike(old, &new)) {
                    self.cx
                        .report
                        .error(text.span(), format!("`{text}` already spells another value"));
                }
                spellings.push(new);
            }
            spellings.first()?;
            ModifierStyle::Spelt { field, spellings: spellings.keep_all() }
        } else if field.width() == 1 {
            let flag = Spelling { key, first: 1, last: 1, pattern: Pattern::Flag, when: None };
            ModifierStyle::Spelt { field, spellings: [flag].keep_all() }
        } else {
            ModifierStyle::Number { field, number: shared(schema::Number::default().plain()) }
        })
    }

    fn spelling(
        &mut self,
        format: &Format,
        own_key: &str,
        text: &Name,
        written: &schema::Spelling,
        field: Field,
    ) -> Option<Spelling> {
        let (key, argument) = text
            .get_ref()
            .split_once(':')
            .map_or((text.get_ref().as_str(), None), |(key, rest)| (key, Some(rest)));
        let Some((pattern, count)) = pattern(argument) else {
            return self.cx.report.fail(
                text.span(),
                "write a spelling as `flag`, `key:NAME`, `key:1..15` or `key:[0..3; 4]`",
            );
        };
        let (first, when) = match written {
            schema::Spelling::Code(code) => (*code, None),
            schema::Spelling::Conditional { code, when } => {
                let Some((name, values)) = when.first().filter(|_| when.len() == 1) else {
                    return self.cx.report.fail(text.span(), "`when` names one field");
                };
                (
                    *code,
                    Some(format.condition(
                        &Name::new(text.span(), name.clone()),
                        values,
                        self.cx.report,
                    )?),
                )
            }
        };
        let last = first.saturating_add(count - 1);
        if !field.holds(last) {
            return self
                .cx
                .report
                .fail(text.span(), format!("code {last} does not fit in {} bits", field.width()));
        }
        Some(Spelling {
            key: if key.is_empty() { own_key } else { key }.keep(),
            first,
            last,
            pattern,
            when,
        })
    }

    /// Tells the parser which words start a modifier or are its value.
    fn note_words(&mut self, slot: &ModifierSlot) {
        let ModifierStyle::Spelt { spellings, .. } = &slot.style else {
            let word = self.words.entry(slot.keys[0]).or_default();
            word.is_key = true;
            if let ModifierStyle::Layout { layout, .. } = &slot.style {
                word.layout = Some(layout);
            }
            return;
        };
        for spelling in *spellings {
            let word = self.words.entry(spelling.key).or_default();
            match &spelling.pattern {
                Pattern::Flag => word.is_flag = true,
                _ => word.is_key = true,
            }
            if let Pattern::Name { name } = &spelling.pattern {
                self.words.entry(name).or_default().is_argument = true;
            }
        }
    }
}

/// The pattern for what follows a colon, and how many codes it covers.
fn pattern(argument: Option<&str>) -> Option<(Pattern, u64)> {
    let Some(argument) = argument else { return Some((Pattern::Flag, 1)) };
    if let Some(lanes) = argument.strip_prefix('[') {
        let (range, count) = lanes.strip_suffix(']')?.split_once(';')?;
        let (_, max) = Values::parse(range)
            .ok()?
            .range()
            .filter(|&(low, high)| low == 0 && (1..=255).contains(&high))?;
        let count = count
            .trim()
            .parse::<u8>()
            .ok()
            .filter(|&count| (1..=MAX_ITEMS).contains(&count.into()))?;
        let width = max.trailing_ones();
        let codes = 1u64.checked_shl(width * u32::from(count)).filter(|_| max >> width == 0)?;
        return Some((Pattern::Lanes { count, width: width as u8 }, codes));
    }
    let is_word = argument.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if is_word && !argument.is_empty() && Values::parse(argument).is_err() {
        return Some((Pattern::Name { name: argument.keep() }, 1));
    }
    let (start, end) = Values::parse(argument).ok()?.range().filter(|(start, end)| start <= end)?;
    Some((Pattern::Integers { start }, end.abs_diff(start).checked_add(1)?))
}

fn spelt_alike(a: &Spelling, b: &Spelling) -> bool {
    let end = |spelling: &Spelling, start: i64| {
        start.saturating_add_unsigned(spelling.last - spelling.first)
    };
    a.key == b.key
        && match (&a.pattern, &b.pattern) {
            (Pattern::Flag, Pattern::Flag) => true,
            (Pattern::Name { name: x }, Pattern::Name { name: y }) => x == y,
            (&Pattern::Integers { start: x }, &Pattern::Integers { start: y }) => {
                x <= end(b, y) && y <= end(a, x)
            }
            (Pattern::Lanes { count: x, .. }, Pattern::Lanes { count: y, .. }) => x == y,
            _ => false,
        }
}
