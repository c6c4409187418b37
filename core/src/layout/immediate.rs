//! An immediate's fields, and its text in each style.

use alloc::format;
use core::fmt::{self, Display, Write};

use super::reader::Reader;
use super::{Layout, LayoutField, Style};
use crate::expr::{self, NoSymbols, Scope};
use crate::table::{Field, ItemList, Notation, Template, TemplatePiece, TemplateToken};
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result, Span};

/// The type that a [`Layout`] expands to.
pub trait Immediate: Copy {
    /// Its fields and styles.
    fn layout() -> &'static Layout;

    /// The immediate with this value, if the layout has it.
    fn from_value(value: u64) -> Result<Self>;
}

impl Layout {
    /// Its name in the definitions.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether `name` is its name or an alias.
    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.aliases.contains(&name)
    }

    /// How many bits it has.
    pub fn width(&self) -> u32 {
        self.bits
    }

    /// Its largest value.
    pub fn max(&self) -> u64 {
        Field::new(0, self.bits).max()
    }

    /// Its fields, in the order of the definition.
    pub fn fields(&self) -> &'static [LayoutField] {
        self.fields
    }

    /// The field called `name`.
    pub fn field(&self, name: &str) -> Option<&'static LayoutField> {
        self.field_names.get(name).map(|&index| &self.fields[index])
    }

    /// The styles it has a notation for. In any other it is a number.
    pub fn styles(&self) -> impl Iterator<Item = Style> {
        [Style::Number].into_iter().chain(self.notations.iter().filter_map(|each| each.style))
    }

    /// The value whose fields all have the default of `style`.
    pub fn default_in(&self, style: Style) -> u64 {
        self.notation(style).map_or(0, |notation| notation.default)
    }

    /// `value` with its spare fields reset, so that `style` does not show them.
    pub fn without_spare(&self, value: u64, style: Style) -> u64 {
        let spare = self.fields.iter().filter(|field| field.spare);
        let mask = spare.fold(0, |mask, field| mask | field.mask());
        value & !mask | self.default_in(style) & mask
    }

    /// The named constants that expressions for it may use.
    pub fn constants(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let unions = self.notations.iter().filter_map(|notation| notation.union.as_ref());
        unions.flat_map(|union| union.constants())
    }

    /// `value`, if it is one of the layout's. Most layouts take all values of their width.
    pub fn check(&self, value: u64) -> Result<u64> {
        let has_text =
            |each: &Notation| each.style.is_some() && each.print(value, &mut Discard).is_some();
        if value <= self.max() && (!self.closed || self.notations.iter().any(has_text)) {
            return Ok(value);
        }
        let message = format!("{value} is not a value of `{}`", self.name);
        Err(Error::new(ErrorKind::OutOfRange, Span::default(), message))
    }

    /// Reads a value in any style, or a constant expression.
    pub fn parse(&self, text: &str) -> Result<u64> {
        let cursor = &mut Cursor::new(text);
        let value = self.parse_at(cursor, &mut NoSymbols)?;
        cursor.expect_end_of_text().map(|()| value)
    }

    /// Like [`parse`](Self::parse), within a longer text.
    pub fn parse_at(&self, cursor: &mut Cursor<'_>, scope: &mut dyn Scope) -> Result<u64> {
        if let Some(value) = self.parse_structured(cursor, scope)? {
            return Ok(value);
        }
        let start = cursor.start();
        let number = expr::parse_constant(cursor, scope)?;
        self.fit(number, cursor.span_from(start))
    }

    /// A negative number stands for its two's complement.
    pub(super) fn fit(&self, number: i64, span: Span) -> Result<u64> {
        let bits = number.cast_unsigned();
        if bits <= self.max() || !bits <= self.max() >> 1 {
            return self.check(bits & self.max()).map_err(|error| error.at(span));
        }
        let message = format!("{number} does not fit in {} bits", self.bits);
        Err(Error::new(ErrorKind::OutOfRange, span, message))
    }

    /// Reads the structured text of any style. `None`, with the cursor unmoved, if none starts here.
    pub(crate) fn parse_structured(
        &self,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<Option<u64>> {
        let mut reader = Reader::new(*cursor, scope);
        reader.cursor.peek();
        let text = reader.cursor.rest();
        // Spares a plain expression an attempt at each notation.
        if !self.notations.iter().any(|it| it.may_start(text)) && reader.at_plain_term() {
            return Ok(None);
        }
        for notation in self.notations {
            if let Some(value) = notation.parse(self, &mut reader)? {
                *cursor = reader.cursor;
                return Ok(Some(value));
            }
        }
        reader.verdict().map(|()| None)
    }

    /// `value` in `style`. What that has no text for is a number, so every value reads back.
    pub fn display(&self, value: u64, style: Style) -> impl Display {
        fmt::from_fn(move |f| self.print(value, style, f))
    }

    /// Writes `value` as it stands in assembly.
    pub(crate) fn print_asm(&self, value: u64, out: &mut impl Write) -> fmt::Result {
        self.print(value, Style::Asm, out)
    }

    fn print(&self, value: u64, style: Style, out: &mut impl Write) -> fmt::Result {
        match self.notation(style).and_then(|notation| notation.print(value, out)) {
            Some(written) => written,
            None if self.hex && style == Style::Asm => write!(out, "{value:#x}"),
            None => out.write_str(itoa::Buffer::new().format(value)),
        }
    }

    /// The templates of `style` that state the bits `mask` and no others, or else all bits.
    fn parts(&self, style: Style, mask: u64) -> impl Iterator<Item = &'static Template> {
        self.notation(style).into_iter().flat_map(move |notation| {
            let items = notation.list.iter().flat_map(|list| list.items);
            let forms = notation.forms.iter().filter(|form| !form.pieces.is_empty());
            items.filter(move |item| item.owns == mask).chain(forms)
        })
    }

    /// Reads the text of the bits `mask` alone, for a syntax that puts other things between fields.
    #[doc(hidden)]
    pub fn parse_part(&self, style: Style, mask: u64, cursor: &mut Cursor<'_>) -> Option<u64> {
        let scope = &mut NoSymbols;
        let mut reader = Reader::new(*cursor, scope);
        let bits = self.parts(style, mask).find_map(|part| reader.template(part))?;
        *cursor = reader.cursor;
        Some(bits)
    }

    /// The reverse of [`parse_part`](Self::parse_part).
    #[doc(hidden)]
    pub fn print_part(
        &self,
        style: Style,
        mask: u64,
        bits: u64,
        out: &mut impl Write,
    ) -> fmt::Result {
        let part = self.parts(style, mask).find(|part| part.shows(bits));
        part.map_or(Ok(()), |part| part.print(bits, out))
    }

    pub(super) fn notation(&self, style: Style) -> Option<&'static Notation> {
        self.notations.iter().find(|notation| notation.style == Some(style))
    }
}

struct Discard;

impl Write for Discard {
    fn write_str(&mut self, _: &str) -> fmt::Result {
        Ok(())
    }
}

impl Notation {
    /// False only if its text cannot be what `text` starts with.
    fn may_start(&self, text: &[u8]) -> bool {
        let starts = |pieces: &[TemplatePiece]| match pieces.first().map(|it| &it.token) {
            Some(TemplateToken::Text { text: own }) => {
                own.as_bytes().first() == text.first() && text.starts_with(own.as_bytes())
            }
            _ => true,
        };
        let starts_list = |list: &ItemList| match list.prefix {
            [] => list.items.iter().chain(list.other_items).any(|item| starts(item.pieces)),
            prefix => starts(prefix),
        };
        self.union.is_some()
            || self.list.as_ref().is_some_and(starts_list)
            || self.forms.iter().any(|form| starts(form.pieces))
    }

    fn parse(&'static self, layout: &Layout, reader: &mut Reader<'_, '_>) -> Result<Option<u64>> {
        if let Some(list) = &self.list
            && let Some(value) = list.parse(self.default, reader)?
        {
            return Ok(Some(value));
        }
        let mut whole = |form: &'static _| reader.whole(|reader| reader.template(form));
        match (self.forms.iter().find_map(&mut whole), &self.union) {
            (None, Some(union)) => union.parse(layout, reader),
            (value, _) => Ok(value),
        }
    }

    /// `None`, with nothing written, if it has no text for `value`.
    fn print(&self, value: u64, out: &mut impl Write) -> Option<fmt::Result> {
        if let Some(form) = self.forms.iter().find(|form| form.shows(value)) {
            return Some(form.print(value, out));
        }
        if let Some(list) = self.list.as_ref().filter(|list| list.shows(value, self.default)) {
            return Some(list.print(value, self.default, out));
        }
        self.union.as_ref().filter(|union| union.shows(value)).map(|union| union.print(value, out))
    }
}

impl LayoutField {
    /// Its name in the definitions.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its bits within the immediate.
    pub fn mask(&self) -> u64 {
        self.bits.mask() as u64
    }

    /// Its largest value.
    pub fn max(&self) -> u64 {
        self.bits.max() + self.min
    }

    /// Whether the hardware ignores it.
    pub fn is_spare(&self) -> bool {
        self.spare
    }

    /// Its value within `immediate`.
    #[inline]
    pub fn get(&self, immediate: u64) -> u64 {
        self.bits.get(immediate.into()) + self.min
    }

    /// `immediate` with this field replaced. Fails if `value` does not fit.
    pub fn set(&self, immediate: u64, value: u64) -> Result<u64> {
        if !(self.min..=self.max()).contains(&value) {
            let message = format!("`{}` is {} to {}, not {value}", self.name, self.min, self.max());
            return Err(Error::new(ErrorKind::OutOfRange, Span::default(), message));
        }
        Ok(self.bits.set(immediate.into(), value - self.min) as u64)
    }

    /// What `value` is called, if it has a name.
    pub fn value_name(&self, value: u64) -> Option<&'static str> {
        self.names?.name(value)
    }

    /// The value called `name`.
    pub fn value_named(&self, name: &str) -> Option<u64> {
        self.names?.value(name)
    }
}
