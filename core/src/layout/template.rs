//! Text with slots for values, such as `hwreg({id}, {offset}, {size})`.

use core::fmt::{self, Write};

use super::reader::Reader;
use crate::table::{Boundary, Digits, Slot, Template, TemplatePiece, TemplateToken, ValueNames};

impl Template {
    /// Whether reading its text for `value` gives back the bits it owns.
    #[inline]
    pub(super) fn shows(&self, value: u64) -> bool {
        value & self.fixed_mask == self.fixed
            && self.pieces.iter().all(|piece| match &piece.token {
                TemplateToken::Slot { slot } => slot.shows(value),
                _ => true,
            })
    }

    pub(super) fn print(&self, value: u64, out: &mut impl Write) -> fmt::Result {
        print_pieces(self.pieces, value, out)
    }
}

pub(super) fn print_pieces(
    pieces: &[TemplatePiece],
    value: u64,
    out: &mut impl Write,
) -> fmt::Result {
    pieces.iter().try_for_each(|piece| {
        if piece.spaced {
            out.write_char(' ')?;
        }
        match &piece.token {
            TemplateToken::Text { text } => out.write_str(text),
            TemplateToken::Constant { value } => out.write_str(itoa::Buffer::new().format(*value)),
            TemplateToken::Slot { slot } => slot.print(value, out),
        }
    })
}

impl Slot {
    #[doc(hidden)]
    pub fn get(&self, value: u64) -> u64 {
        self.bits.get(value.into()) + self.min
    }

    /// What it holds when it is given `number`, if it takes that.
    pub(super) fn admit(&self, number: u64) -> Option<u64> {
        let number = if self.saturates { number.min(self.max) } else { number };
        (self.min..=self.max).contains(&number).then_some(number)
    }

    fn shows(&self, value: u64) -> bool {
        let number = self.get(value);
        self.digits.is_some() && number <= self.max
            || self.names.is_some_and(|names| names.name(number).is_some())
    }

    pub(super) fn print(&self, value: u64, out: &mut impl Write) -> fmt::Result {
        let number = self.get(value);
        match (self.names.and_then(|names| names.name(number)), self.digits) {
            (Some(name), _) => out.write_str(name),
            (None, Some(Digits::Hex)) => write!(out, "{number:x}"),
            (None, Some(Digits::Signed)) => {
                let is_negative = number > self.max >> 1;
                write!(
                    out,
                    "{}",
                    (if is_negative { number | !self.max } else { number }).cast_signed()
                )
            }
            (None, _) => out.write_str(itoa::Buffer::new().format(number)),
        }
    }
}

impl Boundary {
    fn allows(self, next: u8) -> bool {
        match self {
            Self::Nothing => true,
            Self::Alphanumeric => !next.is_ascii_alphanumeric(),
            Self::Word => !next.is_ascii_alphanumeric() && next != b'_',
        }
    }
}

impl Reader<'_, '_> {
    /// Reads `template` and returns the bits it owns, or else leaves the cursor where it was.
    pub(super) fn template(&mut self, template: &'static Template) -> Option<u64> {
        self.pieces(template.pieces).map(|bits| bits | template.fixed)
    }

    pub(super) fn pieces(&mut self, pieces: &'static [TemplatePiece]) -> Option<u64> {
        self.attempt(|reader| {
            pieces.iter().try_fold(0, |bits, piece| Some(bits | reader.piece(piece)?))
        })
    }

    fn piece(&mut self, piece: &'static TemplatePiece) -> Option<u64> {
        let start = if piece.glued { self.cursor.position() } else { self.cursor.start() };
        let bits = match &piece.token {
            TemplateToken::Text { text } => {
                let found = self.cursor.rest().starts_with(text.as_bytes())
                    && piece.boundary.allows(self.cursor.byte(text.len()));
                found.then(|| self.cursor.advance(text.len())).map(|()| 0)
            }
            TemplateToken::Constant { value } => {
                self.expression().filter(|number| number == value).map(|_| 0)
            }
            TemplateToken::Slot { slot } => self.slot(slot, piece.boundary),
        };
        if bits.is_none() {
            self.missed(start, &piece.token);
        }
        bits
    }

    fn slot(&mut self, slot: &Slot, boundary: Boundary) -> Option<u64> {
        let number = match slot.names.and_then(|names| self.name(names, boundary)) {
            Some(number) => number,
            None => {
                let number = match slot.digits? {
                    Digits::Expression => self.expression(),
                    Digits::Signed => self
                        .expression()
                        .filter(|&number| number.min(!number) <= slot.max >> 1)
                        .map(|number| number & slot.max),
                    Digits::Decimal => self.digits(10, boundary),
                    Digits::Hex => self.digits(16, boundary),
                }?;
                slot.admit(number)?
            }
        };
        Some(slot.bits.place(number - slot.min) as u64)
    }

    /// Takes the longest of `names` that is next.
    fn name(&mut self, names: &ValueNames, boundary: Boundary) -> Option<u64> {
        let rest = self.cursor.text().get(self.cursor.position()..)?;
        let lengths = (1..=names.longest.min(rest.len())).rev();
        let (length, value) =
            lengths
                .filter(|&length| boundary.allows(self.cursor.byte(length)))
                .find_map(|length| Some((length, names.value(rest.get(..length)?)?)))?;
        self.cursor.advance(length);
        Some(value)
    }

    fn digits(&mut self, radix: u32, boundary: Boundary) -> Option<u64> {
        let digits = self.cursor.take_while(|byte| char::from(byte).is_digit(radix));
        u64::from_str_radix(digits, radix).ok().filter(|_| boundary.allows(self.cursor.byte(0)))
    }
}
