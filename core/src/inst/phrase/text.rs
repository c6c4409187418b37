//! A line of text to a phrase with its values, and back.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use arrayvec::ArrayString;

use super::wording::{Shown, Wording};
use super::{Holes, Sentence, Symbol};
use crate::expr::{self, Deferred, Notation, Operation, Scope, Term};
use crate::inst::mismatch::one_of;
use crate::inst::trailer::{FORM, SPARE, Trailer, UNCHECKED, parse_spare};
use crate::syntax::{Printing, Usual};
use crate::table::{Kind, Number, OperandSlot, Phrasebook, Piece, Sign, Sorts};
use crate::text::{Cursor, Number as Numeral, Out};
use crate::{Arch, Error, ErrorKind, Instruction, Operand, Result, Span, Value};

/// Why a phrase does not match. Most tries end so, and making a message for each would be slow.
enum Miss {
    Text(&'static str),
    Value(Sorts),
    End,
    Fault(Error),
}

impl From<Error> for Miss {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

impl Sentence {
    /// Reads the first phrase that matches the statement. If none starts as the statement does,
    /// that is no error: it may be an assignment, or an instruction that has no template.
    #[inline]
    pub fn parse(
        arch: &'static Arch,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<Option<Self>> {
        arch.isa.phrasebook.map_or(Ok(None), |book| Self::parse_in(arch, book, cursor, scope))
    }

    fn parse_in(
        arch: &'static Arch,
        book: &'static Phrasebook,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<Option<Self>> {
        let (start, mut head) = (cursor.start(), *cursor);
        let headed = head.name().and_then(|word| book.starting_with(word));
        let (values, trailer, span) = (Holes::new(), Trailer::default(), head.span_from(start));
        let mut sentence = Self { arch, book, phrase: 0, values, trailer, span };
        // A phrase that fails must leave no symbol behind, so each is tried without them first.
        let mut scope = InNotation { scope, notation: &book.dialect.expressions, is_trial: true };
        let mut furthest = start;
        for &phrase in headed.unwrap_or(book.headless) {
            let mut ahead = *cursor;
            if sentence.read(phrase, &mut ahead, &mut scope).is_err() {
                furthest = furthest.max(ahead.start());
                continue;
            }
            if sentence.deferred().next().is_some() {
                (ahead, scope.is_trial) = (*cursor, false);
                let again = sentence.read(phrase, &mut ahead, &mut scope);
                again.map_err(|miss| Miss::explain(&mut ahead, [miss]))?;
            }
            *cursor = ahead;
            return Ok(Some(sentence));
        }
        if furthest == start {
            return Ok(None);
        }
        let mut place = *cursor;
        place.advance(furthest - start);
        let misses = headed.unwrap_or(book.headless).iter().filter_map(|&phrase| {
            let mut ahead = *cursor;
            sentence
                .read(phrase, &mut ahead, &mut scope)
                .err()
                .filter(|_| ahead.start() == furthest)
        });
        Err(Miss::explain(&mut place, misses))
    }

    /// Reads a whole statement as `phrase`. On a miss, the cursor is where that is.
    fn read(
        &mut self,
        phrase: u16,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<(), Miss> {
        self.values.clear();
        (self.phrase, self.trailer) = (phrase, Trailer::default());
        let mut follows_value = false;
        for &piece in self.book.phrases[usize::from(phrase)].pieces {
            match piece {
                Piece::Text { text } => read_text(text, cursor)?,
                Piece::Hole { takes, plus } => {
                    // A minus stays, as the start of the number.
                    let is_negative = takes.numbers && cursor.peek() == b'-';
                    if !plus.is_empty() && !is_negative && !cursor.eat(b'+') && follows_value {
                        return Err(Miss::Text("+"));
                    }
                    let start = cursor.start();
                    let value = self.read_value(takes, cursor, scope)?;
                    self.values.push((value, cursor.span_from(start)));
                }
            }
            follows_value = match piece {
                Piece::Text { text } => follows_value && text.trim().is_empty(),
                Piece::Hole { .. } => true,
            };
        }
        self.read_trailer(cursor)
    }

    fn read_value(
        &self,
        takes: Sorts,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<Operand, Miss> {
        let isa = self.arch.isa.force();
        if let Some(layout) = takes.layout
            && let Some(value) = layout.parse_structured(cursor, scope)?
        {
            return Ok(value.cast_signed().into());
        }
        if let Some(mapping) = takes.mapped
            && let Some(value) = mapping.parse(isa, cursor)?
        {
            return Ok(value.into());
        }
        // Where a symbol may stand, its capitals are its own.
        if (takes.registers || takes.words)
            && let Some(value) = Value::parse_name(isa, cursor, !takes.numbers)
        {
            return Ok(value.into());
        }
        if self.at_end(cursor) || { *cursor }.eat_name(UNCHECKED) {
            return Err(Miss::Value(takes));
        }
        let start = *cursor;
        // An expression would take a float for its bits.
        let is_float =
            || { start }.at_number() && matches!({ start }.number(), Ok(Numeral::Float(_)));
        let value = match takes {
            Sorts { decorated: false, numbers: true, .. } if is_float() => {
                return Err(Miss::Fault({ start }.expected("an integer")));
            }
            Sorts { decorated: true, .. } => Operand::parse(isa, cursor, scope),
            Sorts { numbers: true, .. } => {
                expr::parse(cursor, scope).map(|it| Value::from(it).into())
            }
            _ => return Err(Miss::Value(takes)),
        };
        value.map_err(|error| match error.span().start() == start.position() {
            true if error.kind() == ErrorKind::Syntax && !{ start }.at_number() => {
                Miss::Value(takes)
            }
            _ => Miss::Fault(error),
        })
    }

    fn at_end(&self, cursor: &mut Cursor<'_>) -> bool {
        let starts = |rest: &[u8], mark: &str| rest.starts_with(mark.as_bytes());
        cursor.at_end() || self.book.dialect.comments.iter().any(|it| starts(cursor.rest(), it))
    }

    /// Reads up to the end of the statement, and past a comment that only the dialect has.
    fn read_trailer(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Miss> {
        while !self.at_end(cursor) {
            let mut ahead = *cursor;
            match (ahead.name(), ahead.eat(b':')) {
                (Some(UNCHECKED), false) => self.trailer.is_unchecked = true,
                (Some(SPARE), true) if self.trailer.spare == 0 => {
                    *cursor = ahead;
                    self.trailer.spare = parse_spare(&mut ahead)?;
                }
                (Some(FORM), true) if self.trailer.form.is_none() => {
                    *cursor = ahead;
                    self.trailer.form = Some(self.book.read_form_name(&mut ahead)?);
                }
                _ => return Err(Miss::End),
            }
            *cursor = ahead;
        }
        if !cursor.at_end() {
            cursor.take_while(|byte| byte != b'\n');
        }
        Ok(())
    }
}

impl Phrasebook {
    /// The phrases whose first word is `word`, in any case.
    fn starting_with(&self, word: &str) -> Option<&'static [u16]> {
        let lowered = || {
            let mut lower = ArrayString::<128>::from(word).ok()?;
            lower.make_ascii_lowercase();
            self.heads.find(&lower)
        };
        self.heads.find(word).or_else(lowered).map(|head| self.by_head[head])
    }

    fn read_form_name(&self, cursor: &mut Cursor<'_>) -> Result<&'static str> {
        let (start, names) = (cursor.start(), self.form_names.iter().copied());
        let written = cursor.take_while(|byte| Cursor::is_name_byte(byte) || byte == b'-');
        names.clone().find(|&name| name == written).ok_or_else(|| {
            let message = format!("there is no form `{written}`");
            Error::new(ErrorKind::UnknownName, cursor.span_from(start), message)
                .suggesting(written, names)
        })
    }
}

/// Whether `byte` is part of a word of a template. A `$` there is punctuation.
pub fn is_in_word(byte: u8) -> bool {
    byte != b'$' && Cursor::is_name_byte(byte)
}

fn read_text(text: &'static str, cursor: &mut Cursor<'_>) -> Result<(), Miss> {
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let word = rest.bytes().take_while(|&byte| is_in_word(byte)).count();
        let (token, after) = rest.split_at(word.max(1));
        cursor.peek();
        let found = cursor.rest().get(..token.len());
        if !found.is_some_and(|found| found.eq_ignore_ascii_case(token.as_bytes()))
            || word != 0 && Cursor::is_name_byte(cursor.byte(word))
        {
            return Err(Miss::Text(token));
        }
        cursor.advance(token.len());
        rest = after.trim_ascii_start();
    }
    Ok(())
}

impl Miss {
    /// The error for these misses, which are all at the cursor.
    #[cold]
    fn explain(cursor: &mut Cursor<'_>, misses: impl IntoIterator<Item = Self>) -> Error {
        let mut wanted = Vec::<String>::new();
        for miss in misses {
            let what = match miss {
                Self::Fault(error) => return error,
                Self::Text(token) => format!("`{token}`"),
                Self::Value(Sorts { numbers: true, .. }) => "a value".into(),
                Self::Value(Sorts { mapped: Some(_), .. }) => "`{`".into(),
                Self::Value(Sorts { words: false, .. }) => "a register".into(),
                Self::Value(_) => "a name that this instruction knows".into(),
                Self::End => "the end of the line".into(),
            };
            if !wanted.contains(&what) {
                wanted.push(what);
            }
        }
        cursor.expected(&one_of(&wanted))
    }
}

/// Any scope, with an architecture's notation. In a trial it defines nothing.
struct InNotation<'a> {
    scope: &'a mut dyn Scope,
    notation: &'static Notation,
    is_trial: bool,
}

impl InNotation<'_> {
    const UNKNOWN: Term = Term::Deferred(Deferred(0));
}

impl Scope for InNotation<'_> {
    fn constant(&self, name: &str) -> Option<i64> {
        self.scope.constant(name)
    }

    fn symbol(&mut self, name: &str, span: Span) -> Result<Term> {
        if self.is_trial {
            return Ok(self.constant(name).map_or(Self::UNKNOWN, Term::Constant));
        }
        // An instruction that is in no program is at address 0.
        self.scope
            .symbol(name, span)
            .or_else(|it| (name == ".").then_some(Term::Constant(0)).ok_or(it))
    }

    fn defer(&mut self, operation: Operation, span: Span) -> Result<Term> {
        if self.is_trial { Ok(Self::UNKNOWN) } else { self.scope.defer(operation, span) }
    }

    fn special(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<Term>> {
        self.scope.special(cursor)
    }

    fn is_function(&self, name: &str) -> bool {
        self.scope.is_function(name)
    }

    fn call(&mut self, name: &str, arguments: &[Term], span: Span) -> Result<Term> {
        if self.is_trial { Ok(Self::UNKNOWN) } else { self.scope.call(name, arguments, span) }
    }

    fn specified(&mut self, term: Term, cursor: &mut Cursor<'_>) -> Result<Term> {
        self.scope.specified(if self.is_trial { Term::Constant(0) } else { term }, cursor)
    }

    fn notation(&self) -> Option<&'static Notation> {
        Some(self.notation)
    }
}

impl Instruction {
    /// The reverse of [`Sentence::read`], up to the trailer.
    pub(super) fn write_phrase(
        &self,
        book: &Phrasebook,
        Wording { phrase, values }: &Wording,
        symbol: Option<Symbol<'_>>,
        out: &mut impl Out,
    ) -> fmt::Result {
        let (mut values, notation) = (values.iter(), &book.dialect.expressions);
        for &piece in book.phrases[usize::from(*phrase)].pieces {
            let plus = match piece {
                Piece::Text { text } => {
                    out.write_str(text)?;
                    continue;
                }
                Piece::Hole { plus, .. } => plus,
            };
            let (slot, operand) = match *values.next().ok_or(fmt::Error)? {
                Shown::Operand(slot, operand) => (slot, operand),
                Shown::Symbol => {
                    write_symbol(symbol.ok_or(fmt::Error)?, plus, out)?;
                    continue;
                }
                Shown::Constant(constant) => {
                    out.write_str(plus).and_then(|()| out.write_str(constant.text))?;
                    continue;
                }
            };
            match (slot.kind, operand.value) {
                (_, Value::Register(register)) if operand.is_bare() => {
                    out.write_str(plus).and_then(|()| register.print(out))?;
                }
                _ if slot.mapping().is_some_and(|it| it.is_address) => {
                    let here = notation.here.unwrap_or(".");
                    write!(out, "{plus}{here}{:+}", self.branch_offset().unwrap_or(0))?;
                }
                (Kind::Number { number }, Value::Integer(value)) => {
                    write_number(notation, (slot, number), value, plus, out)?;
                }
                _ => {
                    let mut printing = Printing::of(
                        self,
                        symbol.filter(|it| it.relocation.is_none()).map(|it| it.text),
                    );
                    out.write_str(plus).and_then(|()| slot.print(&mut printing, Usual, out))?;
                }
            }
        }
        Ok(())
    }
}

fn write_symbol(symbol: Symbol<'_>, plus: &str, out: &mut impl Out) -> fmt::Result {
    // With a blank after it, the plus is an operator and no sign.
    out.write_str(if plus == "+" { "" } else { plus })?;
    match symbol.address.part.map(|part| part.text) {
        None => out.write_str(symbol.text),
        Some([operator, ""]) => write!(out, "{operator}({})", symbol.text),
        Some([before, after]) => write!(out, "{before}{}{after}", symbol.text),
    }
}

fn write_number(
    notation: &Notation,
    (slot, number): (&OperandSlot, &Number),
    value: i64,
    plus: &str,
    out: &mut impl Out,
) -> fmt::Result {
    let is_decimal = number.is_decimal(value);
    // A number of 64 bits with no sign only looks negative.
    let is_negative =
        value < 0 && (is_decimal || number.sign == Sign::Signed || slot.field.width() < 64);
    match is_negative {
        true => write!(out, "-{}", plus.trim_start_matches('+'))?,
        false => out.write_str(plus)?,
    }
    if let Some(printed) =
        number.mapping.filter(|_| !is_negative).and_then(|it| it.print(value, out))
    {
        return printed;
    }
    let size = if is_negative { value.unsigned_abs() } else { value.cast_unsigned() };
    match notation.hex_prefix() {
        _ if is_decimal => write!(out, "{size}"),
        Some(prefix) => write!(out, "{prefix}{size:00$x}", slot.field.width().div_ceil(4) as usize),
        None => out.hex(size),
    }
}
