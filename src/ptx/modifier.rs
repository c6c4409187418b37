//! The modifiers after a mnemonic: which slot of its rule each one fills.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::{fmt, ptr};

use crate::layout::{Layout, Style};
use crate::table::{PtxRule, PtxSlot};
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result, Span};

/// One modifier, such as `.rn`: the value of a layout, or of one of its fields.
#[derive(Clone, Copy)]
pub struct Modifier {
    slot: &'static PtxSlot,
    bits: u64,
}

impl Modifier {
    /// The layout it belongs to.
    pub fn layout(self) -> &'static Layout {
        self.slot.layout
    }

    /// The bits of the layout that it decides.
    pub fn mask(self) -> u64 {
        self.slot.mask & self.slot.layout.max()
    }

    /// The value of those bits, in their place.
    pub fn bits(self) -> u64 {
        self.bits
    }
}

impl PartialEq for Modifier {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.slot, other.slot) && self.bits == other.bits
    }
}

impl Eq for Modifier {}

impl fmt::Display for Modifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.slot.layout.print_part(Style::Ptx, self.slot.mask, self.bits, f)
    }
}

impl fmt::Debug for Modifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PtxSlot {
    /// The modifier at `cursor`, if it fits here, and the place after it.
    fn read<'a>(&'static self, mut cursor: Cursor<'a>) -> Option<(Modifier, Cursor<'a>)> {
        let start = cursor.position();
        let bits = self.layout.parse_part(Style::Ptx, self.mask, &mut cursor)?;
        let is_one_word = !cursor.text()[start..cursor.position()].contains([' ', '\t', '/']);
        (is_one_word && cursor.byte(0) != b':').then_some((Modifier { slot: self, bits }, cursor))
    }

    /// The first modifier that fits here.
    fn example(&'static self) -> String {
        let values = (0..=self.layout.max()).filter(|bits| bits & !self.mask == 0);
        let mut texts = values.map(|bits| Modifier { slot: self, bits }.to_string());
        texts.find(|text| !text.is_empty()).unwrap_or_default()
    }
}

impl PtxRule {
    /// Reads the modifiers that follow the mnemonic, which starts at `start`.
    pub(super) fn parse_modifiers(
        &self,
        start: usize,
        cursor: &mut Cursor<'_>,
    ) -> Result<Vec<Modifier>> {
        let mut found: Vec<Modifier> = Vec::new();
        let is_filled = |found: &[Modifier], slot| found.iter().any(|it| ptr::eq(it.slot, slot));
        while cursor.byte(0) == b'.' {
            let rank = found.last().map_or(0, |last| last.slot.rank);
            let open =
                self.modifiers.iter().filter(|&it| it.rank >= rank && !is_filled(&found, it));
            let next = open.into_iter().find_map(|slot| slot.read(*cursor)).filter(|(_, after)| {
                !self.refuses.contains(&&cursor.text()[cursor.position()..after.position()])
            });
            let (modifier, after) = next.ok_or_else(|| self.explain(*cursor, &found))?;
            found.push(modifier);
            *cursor = after;
        }
        match self.modifiers.iter().find(|&slot| slot.required && !is_filled(&found, slot)) {
            Some(slot) => {
                let (mnemonic, name) = (self.mnemonic, slot.name);
                let message = format!(
                    "`{mnemonic}` lacks its `{name}` modifier, such as `{}`",
                    slot.example()
                );
                Err(Error::new(ErrorKind::InvalidModifier, cursor.span_from(start), message))
            }
            None => Ok(found),
        }
    }

    /// Why the modifier at `cursor` cannot follow `found`.
    #[cold]
    fn explain(&self, cursor: Cursor<'_>, found: &[Modifier]) -> Error {
        let fitting = self.modifiers.iter().rev().find_map(|slot| slot.read(cursor));
        let end = fitting.map_or_else(
            || {
                let mut end = cursor;
                end.advance(1);
                end.take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b':'));
                end
            },
            |(_, after)| after,
        );
        let span = Span::new(cursor.position(), end.position());
        let word = &cursor.text()[span.range()];
        let slot = fitting.filter(|_| !self.refuses.contains(&word)).map(|(it, _)| it.slot);
        let rival = slot.and_then(|slot| found.iter().find(|it| ptr::eq(it.slot, slot)));
        let later = slot.and_then(|slot| found.iter().find(|it| it.slot.rank > slot.rank));
        let (kind, message) = match (rival, later) {
            (Some(rival), _) => {
                (ErrorKind::Repeated, format!("`{word}` is one too many after `{rival}`"))
            }
            (None, Some(later)) => {
                (ErrorKind::InvalidModifier, format!("`{word}` must come before `{later}`"))
            }
            (None, None) => {
                (ErrorKind::InvalidModifier, format!("`{}` takes no `{word}`", self.mnemonic))
            }
        };
        Error::new(kind, span, message)
    }
}
