//! Splits text such as `hwreg({id}, {offset}, {size})` into pieces.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use isaform_core::table::{Boundary, Digits, Field, Slot, Template, TemplatePiece, TemplateToken};

use super::immediate::FieldDef;
use super::value_names::NameSets;
use crate::keep::{Keep, KeepAll};
use crate::report::{Name, suggestion};

/// What the slots of one layout may refer to.
pub struct Context<'a> {
    pub bits: u32,
    pub fields: &'a IndexMap<Name, FieldDef>,
    pub sets: &'a NameSets,
}

fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '%' | '$')
}

impl Context<'_> {
    pub fn field(&self, name: &str) -> Result<&FieldDef, String> {
        let hint = || suggestion(name, self.fields.keys().map(AsRef::as_ref));
        self.fields.get(name).ok_or_else(|| format!("no field is named `{name}`{}", hint()))
    }

    /// Reads `FIELD` or `BITS`, then perhaps `as SET`, `as number`, `as SET|number`, `as signed` or `as hex`.
    pub fn slot(&self, text: &str) -> Result<Slot, String> {
        let (place, values) = text.split_once(" as ").map_or((text, None), |(a, b)| (a, Some(b)));
        let (bits, min, values) = if place.starts_with(|c: char| c.is_ascii_digit()) {
            (place.parse::<Field>()?, 0, values)
        } else {
            let field = self.field(place)?;
            let own = field.values.as_ref().map(|values| values.get_ref().as_str());
            (*field.at.get_ref(), field.min.into(), values.or(own))
        };
        if bits.end() > self.bits {
            return Err(format!("this layout has only {} bits", self.bits));
        }
        let max = bits.max() + min;
        let mut slot = Slot { bits, names: None, digits: None, min, max, saturates: false };
        for kind in values.unwrap_or("number").split('|').map(str::trim) {
            match kind {
                "number" => slot.digits = Some(Digits::Expression),
                "signed" => slot.digits = Some(Digits::Signed),
                "hex" => slot.digits = Some(Digits::Hex),
                _ if slot.names.is_some() => return Err("a slot takes one set of names".into()),
                set => slot.names = Some(self.sets.fitting(set, min, max)?),
            }
        }
        Ok(slot)
    }

    /// Splits `text`, which will stand between `before` and `after`.
    pub fn pieces(
        &self,
        before: &str,
        text: &str,
        after: &str,
    ) -> Result<&'static [TemplatePiece], String> {
        let mut pieces = Vec::new();
        let mut in_a_word = before.ends_with(in_word);
        let mut rest = text;
        while let Some(first) = rest.trim_start().chars().next() {
            let spaced = rest.starts_with(' ');
            rest = rest.trim_start();
            let doubled = rest.starts_with("{{") || rest.starts_with("}}");
            let is_slot = first == '{' && !doubled;
            let length = match first {
                _ if doubled => 2,
                '{' => rest.find('}').ok_or("this `{` is never closed; `{{` is a brace")? + 1,
                _ if in_word(first) => rest.find(|c| !in_word(c)).unwrap_or(rest.len()),
                _ => first.len_utf8(),
            };
            let (source, tail) = rest.split_at(length);
            let is_word = is_slot || in_word(first);
            let glued = is_word && in_a_word && !spaced;
            let next = if tail.is_empty() { after } else { tail };
            let boundary = match next.chars().next() {
                _ if !is_word || source.ends_with(['_', '.', '%']) => Boundary::Nothing,
                Some('_') => Boundary::Alphanumeric,
                Some(c) if c.is_ascii_alphanumeric() => Boundary::Nothing,
                Some('{') if !next.starts_with("{{") => Boundary::Nothing,
                _ => Boundary::Word,
            };
            let stands_alone = !glued && matches!(boundary, Boundary::Word);
            let token = match source.parse() {
                _ if is_slot => {
                    let mut slot = self.slot(&source[1..length - 1])?;
                    if !stands_alone && slot.digits == Some(Digits::Expression) {
                        slot.digits = Some(Digits::Decimal);
                    }
                    TemplateToken::Slot { slot }
                }
                Ok(value) if stands_alone => TemplateToken::Constant { value },
                _ => TemplateToken::Text { text: source[usize::from(doubled)..].keep() },
            };
            pieces.push(TemplatePiece { token, spaced, glued, boundary });
            (rest, in_a_word) = (tail, is_word);
        }
        Ok(pieces.keep_all())
    }
}

/// A template that gives a value to the bits `owns`: `rest` to those that are in no slot.
pub fn template(pieces: &'static [TemplatePiece], owns: u64, rest: u64) -> Template {
    let fixed_mask = slots(pieces).fold(owns, |mask, slot| mask & !slot.bits.mask() as u64);
    Template { pieces, owns, fixed_mask, fixed: rest & fixed_mask }
}

pub fn slots(pieces: &[TemplatePiece]) -> impl Iterator<Item = &Slot> {
    pieces.iter().filter_map(|piece| match &piece.token {
        TemplateToken::Slot { slot } => Some(slot),
        _ => None,
    })
}

/// Whether some text is read by both sequences, piece for piece.
pub fn may_coincide(a: &[TemplatePiece], b: &[TemplatePiece]) -> bool {
    a.len() == b.len()
        && a.iter().zip(b).all(|(a, b)| {
            let numbers = numbers(&a.token).zip(numbers(&b.token));
            numbers.is_some_and(|(a, b)| a.0 <= b.1 && b.0 <= a.1)
                || !words(&a.token).is_disjoint(&words(&b.token))
        })
}

fn numbers(token: &TemplateToken) -> Option<(u64, u64)> {
    match token {
        TemplateToken::Text { .. } => None,
        TemplateToken::Constant { value } => Some((*value, *value)),
        TemplateToken::Slot { slot } => slot.digits.map(|_| (slot.min, slot.max)),
    }
}

fn words(token: &TemplateToken) -> BTreeSet<&str> {
    match token {
        TemplateToken::Text { text } => [*text].into(),
        TemplateToken::Constant { .. } => [].into(),
        TemplateToken::Slot { slot } => slot.names.iter().flat_map(|names| names.names()).collect(),
    }
}
