//! The items of an immediate as values, for a reader that has them apart and not as text.

use super::{Layout, Style};
use crate::table::{Slot, Template, TemplateToken};

impl Layout {
    /// The slot of what assembly writes as `name(…)`.
    #[doc(hidden)]
    pub fn item(&self, name: &str) -> Option<&'static Slot> {
        let list = self.notation(Style::Asm)?.list.as_ref()?;
        let mut items = list.items.iter().chain(list.other_items).filter_map(Template::named_slot);
        items.find(|(own, _)| *own == name).map(|(_, slot)| slot)
    }

    /// The items that assembly writes for `value`, unless it writes it in another way.
    #[doc(hidden)]
    pub fn written_items(
        &self,
        value: u64,
    ) -> Option<impl Iterator<Item = (&'static str, &'static Slot)> + use<>> {
        let notation = self.notation(Style::Asm)?;
        let list = notation.list.as_ref().filter(|list| list.shows(value, notation.default))?;
        Some(list.written(value, notation.default).filter_map(Template::named_slot))
    }
}

impl Template {
    fn named_slot(&self) -> Option<(&'static str, &'static Slot)> {
        let mut tokens = self.pieces.iter().map(|piece| &piece.token);
        let TemplateToken::Text { text } = tokens.next()? else { return None };
        tokens.find_map(|token| match token {
            TemplateToken::Slot { slot } => Some((text.trim_end_matches('('), slot)),
            _ => None,
        })
    }
}

impl Slot {
    /// What it is called in `value`, if it has a name.
    #[doc(hidden)]
    pub fn name_in(&self, value: u64) -> Option<&'static str> {
        self.names?.name(self.get(value))
    }

    /// `value` with it set to `name`, if that is one of its names.
    #[doc(hidden)]
    pub fn with_name(&self, value: u64, name: &str) -> Option<u64> {
        Some(self.with(value, self.names?.value(name)?))
    }

    /// `value` with it set to `number`, if it takes that number.
    #[doc(hidden)]
    pub fn with_number(&self, value: u64, number: u64) -> Option<u64> {
        self.digits.and(self.admit(number)).map(|number| self.with(value, number))
    }

    fn with(&self, value: u64, number: u64) -> u64 {
        self.bits.set(value.into(), number - self.min) as u64
    }
}
