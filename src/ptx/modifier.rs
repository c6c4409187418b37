//! The modifiers after a mnemonic: which slot of its rule each one fills.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::{fmt, iter, ptr};

use super::operand::Observer;
use super::skip_space;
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

/// The modifier that is all of `text`, if it fits `slot`.
fn read(slot: &'static PtxSlot, text: &str) -> Option<Modifier> {
    let cursor = &mut Cursor::new(text);
    let bits = slot.layout.parse_part(Style::Ptx, slot.mask, cursor)?;
    cursor.rest().is_empty().then_some(Modifier { slot, bits })
}

/// The first modifier that fits `slot`.
fn example(slot: &'static PtxSlot) -> String {
    let values = (0..=slot.layout.max()).filter(|bits| bits & !slot.mask == 0);
    let mut texts = values.map(|bits| Modifier { slot, bits }.to_string());
    texts.find(|text| !text.is_empty()).unwrap_or_default()
}

/// A dot and a name, or two of them that make one modifier.
struct Word<'a> {
    text: Cow<'a, str>,
    span: Span,
}

impl<'a> Word<'a> {
    fn read(cursor: &mut Cursor<'a>) -> Option<Self> {
        let mut ahead = *cursor;
        (skip_space(&mut ahead) == b'.').then_some(())?;
        let start = ahead.position();
        ahead.advance(1);
        ahead.take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b':'));
        *cursor = ahead;
        let span = cursor.span_from(start);
        Some(Self { text: cursor.text()[span.range()].into(), span })
    }
}

/// Reads the modifiers that follow the mnemonic, which starts at `start`.
pub(super) fn parse_modifiers(
    rule: &PtxRule,
    start: usize,
    cursor: &mut Cursor<'_>,
    observer: Observer<'_>,
) -> Result<Vec<Modifier>> {
    let mut words: Vec<_> = iter::from_fn(|| Word::read(cursor)).collect();
    let mut found: Vec<Modifier> = Vec::new();
    let is_filled = |found: &[Modifier], slot| found.iter().any(|it| ptr::eq(it.slot, slot));
    while let Some(word) = words.get(found.len()) {
        let next = fitting(rule, &word.text).find(|it| !is_filled(&found, it.slot));
        match next {
            Some(modifier) => found.push(modifier),
            None if join(rule, &mut words, found.len()) => found.clear(),
            None => return Err(explain(rule, &words[found.len()], &found)),
        }
    }
    if let Some(slot) = rule.modifiers.iter().find(|&it| it.required && !is_filled(&found, it)) {
        let (mnemonic, name, example) = (rule.mnemonic, slot.name, example(slot));
        let message = format!("`{mnemonic}` lacks its `{name}` modifier, such as `{example}`");
        return Err(Error::new(ErrorKind::InvalidModifier, cursor.span_from(start), message));
    }
    // The halves of a joined modifier stay where they were written.
    for (word, modifier) in words.iter().zip(&found) {
        if matches!(word.text, Cow::Borrowed(_)) {
            observer(word.span, modifier);
        }
    }
    Ok(found)
}

/// What `text` is in each slot that it fits.
fn fitting(rule: &PtxRule, text: &str) -> impl Iterator<Item = Modifier> {
    let slots = if rule.refuses.contains(&text) { &[] } else { rule.modifiers };
    slots.iter().filter_map(move |slot| read(slot, text))
}

/// Adds to the word at `index` another that completes it. Even the halves of one modifier, such
/// as `.mmio.relaxed`, may stand apart and in any order.
#[cold]
fn join(rule: &PtxRule, words: &mut Vec<Word<'_>>, index: usize) -> bool {
    let joined = words.iter().map(|other| format!("{}{}", words[index].text, other.text));
    let whole = joined.enumerate().find(|(_, text)| fitting(rule, text).next().is_some());
    let Some((other, text)) = whole else { return false };
    words[index].text = text.into();
    words.remove(other);
    true
}

/// Why `word` cannot follow `found`.
#[cold]
fn explain(rule: &PtxRule, Word { text, span }: &Word<'_>, found: &[Modifier]) -> Error {
    let slot = fitting(rule, text).last().map(|it| it.slot);
    let (kind, message) = match slot.and_then(|slot| found.iter().find(|it| ptr::eq(it.slot, slot)))
    {
        Some(rival) => (ErrorKind::Repeated, format!("`{text}` is one too many after `{rival}`")),
        None => (ErrorKind::InvalidModifier, format!("`{}` takes no `{text}`", rule.mnemonic)),
    };
    Error::new(kind, *span, message)
}
