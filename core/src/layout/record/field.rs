//! The fields of a record, with those that are implied: `raw_NAME` and `reserved_OFFSET`.

use alloc::borrow::Cow;
use alloc::format;
use core::fmt;
use core::ops::Range;

use super::RecordLayout;
use crate::table::{RecordDefault, RecordRow, RecordRules};

const RAW: &str = "raw_";
const RESERVED: &str = "reserved_";

/// The rules of bits that are just bits.
static NO_RULES: RecordRules = RecordRules {
    max: u64::MAX,
    signed: false,
    names: None,
    default: RecordDefault::Number { value: 0 },
    when: &[],
    fixed: false,
    granule: None,
    within: None,
    registers: None,
};

/// One field of a [`RecordLayout`].
#[derive(Clone, Copy)]
pub struct RecordField {
    layout: &'static RecordLayout,
    key: Key,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    Row(usize),
    /// The bits of a row as stored, for a value that its rules would refuse.
    Raw(usize),
    /// The bits of a byte that no row covers.
    Reserved(usize),
}

impl RecordLayout {
    /// The fields of the definition, in its order.
    pub fn fields(&'static self) -> impl Iterator<Item = RecordField> {
        (0..self.rows.len()).map(|index| self.field_at(index))
    }

    /// The field with this name, old or new, written without the prefix of its directive.
    pub fn field(&'static self, name: &str) -> Option<RecordField> {
        let row = |name| self.names.value(name).map(|index| self.field_at(index as usize));
        let raw = || Some(row(name.strip_prefix(RAW)?).filter(|field| field.width() > 0)?.raw());
        let reserved = || {
            let offset = name.strip_prefix(RESERVED)?.parse().ok()?;
            self.reserved_fields().find(|field| field.key == Key::Reserved(offset))
        };
        row(name).or_else(raw).or_else(reserved)
    }

    /// The field at `index` of [`fields`](Self::fields), for the generated accessors.
    #[doc(hidden)]
    pub fn field_at(&'static self, index: usize) -> RecordField {
        RecordField { layout: self, key: Key::Row(index) }
    }

    pub(super) fn reserved_fields(&'static self) -> impl Iterator<Item = RecordField> {
        let offsets = (0..self.size()).filter(|&offset| self.reserved[offset] != 0);
        offsets.map(move |offset| RecordField { layout: self, key: Key::Reserved(offset) })
    }
}

impl RecordField {
    /// Its name, without the prefix of its directive.
    pub fn name(self) -> Cow<'static, str> {
        match self.key {
            Key::Row(index) => self.layout.rows[index].name.into(),
            Key::Raw(index) => format!("{RAW}{}", self.layout.rows[index].name).into(),
            Key::Reserved(offset) => format!("{RESERVED}{offset}").into(),
        }
    }

    /// Its bits, counted from the start of the record. Empty if it is checked and not stored.
    #[inline]
    pub fn bits(self) -> Range<u32> {
        let (low, width) = match self.key {
            Key::Row(index) | Key::Raw(index) => {
                (self.layout.rows[index].low, self.layout.rows[index].width)
            }
            Key::Reserved(offset) => (offset as u32 * u8::BITS, u8::BITS),
        };
        low..low + width
    }

    /// The offset of its first byte.
    pub fn byte_offset(self) -> usize {
        self.byte_range().start
    }

    #[inline]
    pub(super) fn width(self) -> u32 {
        self.bits().len() as u32
    }

    #[inline]
    pub(super) fn byte_range(self) -> Range<usize> {
        let Range { start, end } = self.bits();
        (start / u8::BITS) as usize..end.div_ceil(u8::BITS) as usize
    }

    /// Which of its bits it stores.
    #[inline]
    pub(super) fn mask(self) -> u64 {
        match self.key {
            Key::Reserved(offset) => self.layout.reserved[offset].into(),
            _ => !u64::MAX.unbounded_shl(self.width()),
        }
    }

    pub(super) fn row(self) -> Option<&'static RecordRow> {
        let Key::Row(index) = self.key else { return None };
        Some(&self.layout.rows[index])
    }

    pub(super) fn rules(self) -> &'static RecordRules {
        self.row().map_or(&NO_RULES, |row| row.rules)
    }

    pub(super) fn raw(self) -> Self {
        let Key::Row(index) = self.key else { return self };
        Self { key: Key::Raw(index), ..self }
    }

    pub(super) fn belongs_to(self, layout: &RecordLayout) -> bool {
        core::ptr::eq(self.layout, layout)
    }

    /// Whether it is `other`, or shares a bit with it.
    #[inline]
    pub(super) fn meets(self, other: Self) -> bool {
        let (ours, theirs) = (self.bits(), other.bits());
        let start = ours.start.max(theirs.start);
        self == other
            || start < ours.end.min(theirs.end)
                && self.mask() >> (start - ours.start) & other.mask() >> (start - theirs.start) != 0
    }
}

impl PartialEq for RecordField {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key && self.belongs_to(other.layout)
    }
}

impl Eq for RecordField {}

/// Its name as the text has it.
impl fmt::Display for RecordField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.layout.syntax.prefix, self.name())
    }
}

impl fmt::Debug for RecordField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
