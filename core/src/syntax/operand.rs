//! An operand as a typed value, apart from any instruction: `-|v1|`, `lit(1.0)`, `off`, `label+4`.

use core::fmt;

use arrayvec::ArrayString;

use super::Register;
use crate::Result;
use crate::expr::{self, Deferred, Scope, Term};
use crate::table::Isa;
use crate::text::{Cursor, Number, Out};

/// What an operand names. It may be out of range, or not yet known, until it is encoded.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A register or a range of them.
    Register(Register),
    /// An integer, or the bits of a float or of a structured immediate.
    Integer(i64),
    /// A number written with a decimal point or an exponent.
    Float(f64),
    /// A name with a code of its own, such as `off` or `null`.
    Word(&'static str),
    /// An expression whose value comes later, such as a label.
    Deferred(Deferred),
}

/// Asks for a number to be stored after the instruction, even if it has a shorter code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LiteralSize {
    /// `lit(…)`: the shortest literal that the operand has.
    Short,
    /// `lit64(…)`
    Long,
}

/// A value with what is written around it.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Operand {
    /// The value itself.
    pub value: Value,
    /// `-x` or `neg(x)`
    pub neg: bool,
    /// `|x|` or `abs(x)`
    pub abs: bool,
    /// `sext(x)`
    pub sext: bool,
    /// `lit(x)` or `lit64(x)`
    pub literal: Option<LiteralSize>,
}

impl Value {
    /// Reads a numbered register or an integer with nothing around it, as most operands are.
    #[inline(always)]
    pub(crate) fn parse_bare(
        isa: &Isa,
        cursor: &mut Cursor<'_>,
        scope: &mut dyn Scope,
    ) -> Result<Option<Self>> {
        Ok(match cursor.byte(0) {
            b'0'..=b'9' => expr::lone_integer(cursor).map(Self::Integer),
            _ => Register::parse_numbered(isa, cursor, scope)?.map(Self::Register),
        })
    }

    /// Reads a register or a word, if one is next. A mark may start it, as in `%sp` and `-X`, and a
    /// sign may end it, as in `X+`. With `in_any_case`, a name that is all in one case may be written in any.
    #[doc(hidden)]
    pub fn parse_name(isa: &Isa, cursor: &mut Cursor<'_>, in_any_case: bool) -> Option<Self> {
        let (start, mut ahead) = (cursor.start(), *cursor);
        if let Ok(Some(register)) = Register::parse_numbered(isa, cursor, &mut expr::NoSymbols) {
            return Some(Self::Register(register));
        }
        let first = ahead.byte(0);
        ahead.advance(usize::from(first.is_ascii_punctuation() && !Cursor::is_name_byte(first)));
        ahead.take_while(Cursor::is_name_byte);
        let has_sign = matches!(ahead.byte(0), b'+' | b'-') && {
            let mut after = ahead;
            after.advance(1);
            after.at_end() || matches!(after.byte(0), b',' | b')' | b']' | b'}') || {
                // What follows a blank may be a word of the trailer.
                ahead.byte(1) == b' ' && after.byte(0).is_ascii_alphabetic()
            }
        };
        let find = |text: &str| {
            let meaning = &isa.meanings[isa.words.find(text)?];
            meaning.register.map(Self::Register).or(meaning.operand.map(Self::Word))
        };
        let find_in = |text: &str, change_case: fn(&mut str)| {
            let mut other = ArrayString::<32>::from(text).ok().filter(|_| in_any_case)?;
            change_case(&mut other);
            let mut changed = Some(Cursor::new(&other)).filter(|_| *other != *text)?;
            Self::parse_name(isa, &mut changed, false).filter(|_| changed.rest().is_empty())
        };
        let ends = [ahead.position() + usize::from(has_sign), ahead.position()];
        ends.into_iter().take(1 + usize::from(has_sign)).find_map(|end| {
            let text = ahead.text().get(start..end)?;
            let cases = [str::make_ascii_lowercase, str::make_ascii_uppercase];
            find(text)
                .or_else(|| cases.into_iter().find_map(|case| find_in(text, case)))
                .inspect(|_| cursor.advance(text.len()))
        })
    }
}

impl Operand {
    /// The operand negated, or no longer negated.
    #[must_use]
    pub fn negated(self) -> Self {
        Self { neg: !self.neg, ..self }
    }

    /// The operand's absolute value.
    #[must_use]
    pub fn absolute(self) -> Self {
        Self { abs: true, neg: false, ..self }
    }

    /// Another value, with the same written around it.
    #[must_use]
    pub fn with_value(self, value: impl Into<Value>) -> Self {
        Self { value: value.into(), ..self }
    }

    /// The register it names, if it names one.
    #[inline]
    pub fn register(&self) -> Option<Register> {
        match self.value {
            Value::Register(register) => Some(register),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn is_decorated(&self) -> bool {
        self.neg | self.abs | self.sext
    }

    #[inline(always)]
    pub(crate) fn is_bare(&self) -> bool {
        !self.is_decorated() & self.literal.is_none()
    }

    /// Writes what goes around a value, with `value` writing the value itself.
    #[inline]
    pub(crate) fn print_around<O: Out>(
        &self,
        out: &mut O,
        value: impl FnOnce(&mut O) -> fmt::Result,
    ) -> fmt::Result {
        if self.is_bare() {
            return value(out);
        }
        // `-1` would read as another number, not as a negated one.
        let is_number = !matches!(self.value, Value::Register(_) | Value::Word(_));
        let spells_neg = is_number && !self.abs && self.literal.is_none();
        let wrappers = [
            (self.neg, if spells_neg { ("neg(", ")") } else { ("-", "") }),
            (self.abs, ("|", "|")),
            (self.sext, ("sext(", ")")),
            (self.literal == Some(LiteralSize::Short), ("lit(", ")")),
            (self.literal == Some(LiteralSize::Long), ("lit64(", ")")),
        ];
        let used = wrappers.iter().filter(|(used, _)| *used).map(|(_, wrapper)| wrapper);
        used.clone().try_for_each(|(open, _)| out.write_str(open))?;
        value(out)?;
        used.rev().try_for_each(|(_, close)| out.write_str(close))
    }

    /// Reads an operand. The cursor is past any blanks.
    pub(crate) fn parse(isa: &Isa, cursor: &mut Cursor<'_>, scope: &mut dyn Scope) -> Result<Self> {
        if cursor.byte(0).is_ascii_digit() {
            return parse_number(cursor, scope, false).map(Self::from);
        }
        let neg_call = eat_call(cursor, "neg");
        let neg = neg_call || eat_minus(isa, cursor);
        let abs = eat_call(cursor, "abs");
        let bars = !abs && cursor.eat(b'|');
        let sext = eat_call(cursor, "sext");
        let short = eat_call(cursor, "lit").then_some(LiteralSize::Short);
        let literal = short.or_else(|| eat_call(cursor, "lit64").then_some(LiteralSize::Long));

        let value = parse_value(isa, cursor, scope, bars && !sext && literal.is_none())?;

        let closers =
            [(literal.is_some(), b')'), (sext, b')'), (bars, b'|'), (abs, b')'), (neg_call, b')')];
        for (_, closer) in closers.into_iter().filter(|(is_open, _)| *is_open) {
            cursor.expect(closer)?;
        }
        Ok(Self { value, neg, abs: abs || bars, sext, literal })
    }
}

/// Takes `name(` if it is next.
#[inline]
fn eat_call(cursor: &mut Cursor<'_>, name: &str) -> bool {
    let mut ahead = *cursor;
    let found = ahead.peek() == name.as_bytes()[0] && ahead.eat_str(name) && ahead.eat(b'(');
    if found {
        *cursor = ahead;
    }
    found
}

/// Takes a minus sign that negates an operand, but not one that starts a number or an expression.
fn eat_minus(isa: &Isa, cursor: &mut Cursor<'_>) -> bool {
    let mut ahead = *cursor;
    if !ahead.eat(b'-') {
        return false;
    }
    let mut probe = ahead;
    let negates = matches!(probe.peek(), b'|' | b'[')
        || ["abs", "lit", "lit64"].iter().any(|name| eat_call(&mut probe, name))
        // An index may use symbols, so a range that fails to parse here is still a register.
        || !matches!(parse_named(isa, &mut probe, &mut expr::NoSymbols), Ok(None));
    if negates {
        *cursor = ahead;
    }
    negates
}

fn parse_value(
    isa: &Isa,
    cursor: &mut Cursor<'_>,
    scope: &mut dyn Scope,
    in_bars: bool,
) -> Result<Value> {
    if cursor.peek() == b'[' {
        return Register::parse_list(isa, cursor, scope).map(Value::Register);
    }
    parse_named(isa, cursor, scope)?.map_or_else(|| parse_number(cursor, scope, in_bars), Ok)
}

/// Reads a register or a word. Either hides a symbol of the same name.
fn parse_named(isa: &Isa, cursor: &mut Cursor<'_>, scope: &mut dyn Scope) -> Result<Option<Value>> {
    if let Some(register) = Register::parse_numbered(isa, cursor, scope)? {
        return Ok(Some(Value::Register(register)));
    }
    let mut ahead = *cursor;
    let meaning =
        ahead.name().and_then(|name| isa.words.find(name)).map(|word| &isa.meanings[word]);
    let value =
        meaning.and_then(|it| it.register.map(Value::Register).or(it.operand.map(Value::Word)));
    if value.is_some() {
        *cursor = ahead;
    }
    Ok(value)
}

/// Reads a float or an expression. Between bars, `|` closes them and is no operator.
#[inline]
fn parse_number(cursor: &mut Cursor<'_>, scope: &mut dyn Scope, in_bars: bool) -> Result<Value> {
    let mut ahead = *cursor;
    let is_negative = ahead.eat(b'-');
    if ahead.at_number()
        && let Ok(Number::Float(value)) = ahead.number()
    {
        *cursor = ahead;
        return Ok(Value::Float(if is_negative { -value } else { value }));
    }
    if in_bars { expr::parse_primary(cursor, scope) } else { expr::parse(cursor, scope) }
        .map(Value::from)
}

impl From<Term> for Value {
    #[inline]
    fn from(term: Term) -> Self {
        match term {
            Term::Constant(value) => Self::Integer(value),
            Term::Deferred(term) => Self::Deferred(term),
        }
    }
}

/// Writes a value that no slot gives a notation to.
impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.print_around(f, |f| match self.value {
            Value::Register(register) => register.print(f),
            Value::Integer(value @ ..=64) => f.decimal(value),
            Value::Integer(value) => f.hex(value.cast_unsigned()),
            Value::Float(value) => write!(f, "{value:?}"),
            Value::Word(word) => f.write_str(word),
            Value::Deferred(_) => f.write_str("<symbol>"),
        })
    }
}

impl<T: Into<Value>> From<T> for Operand {
    #[inline]
    fn from(value: T) -> Self {
        Self { value: value.into(), neg: false, abs: false, sext: false, literal: None }
    }
}

macro_rules! value_from {
    ($($ty:ty => $variant:ident),*) => {$(
        impl From<$ty> for Value {
            #[inline]
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(Register => Register, i64 => Integer, i32 => Integer, u32 => Integer, f64 => Float, f32 => Float);
