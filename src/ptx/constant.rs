//! Constant expressions. They have the operators and the precedence of C, which those of assembly
//! do not.

use alloc::format;

use super::operand::{eat, expected};
use super::{TABLE, in_word, skip_space};
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result};

/// How deep parentheses and prefix operators may nest.
const MAX_DEPTH: u32 = 64;

/// The binary operators with their precedence. One comes before any that it starts with.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 18] = [
    ("||", 1), ("&&", 2), ("|", 3), ("^", 4), ("&", 5), ("==", 6), ("!=", 6), ("<<", 8), (">>", 8),
    ("<=", 7), (">=", 7), ("<", 7), (">", 7), ("+", 9), ("-", 9), ("*", 10), ("/", 10), ("%", 10),
];

/// The value of an expression.
#[derive(Debug, Clone, Copy)]
pub(super) enum Constant {
    Integer { bits: i64, is_signed: bool },
    Float(f64),
}

use Constant::{Float, Integer};

impl From<bool> for Constant {
    fn from(value: bool) -> Self {
        Integer { bits: value.into(), is_signed: true }
    }
}

/// Why an operator has no result.
type Fault = &'static str;

impl Constant {
    /// Reads an expression, which may go on over several lines.
    pub fn read(cursor: &mut Cursor<'_>) -> Result<Self> {
        conditional(cursor, 0)
    }

    /// Reads a number, which may be negative.
    pub fn read_number(cursor: &mut Cursor<'_>) -> Option<Self> {
        let is_negative = cursor.eat(b'-');
        let number = literal(cursor).ok()?;
        if is_negative { number.prefix("-").ok() } else { Some(number) }
    }

    pub fn integer(self) -> Result<i64, Fault> {
        match self {
            Integer { bits, .. } => Ok(bits),
            Float(_) => Err("an integer is needed here"),
        }
    }

    fn prefix(self, operator: &str) -> Result<Self, Fault> {
        Ok(match (operator, self) {
            ("+", _) => self,
            ("-", Float(value)) => Float(-value),
            ("-", Integer { bits, is_signed }) => Integer { bits: bits.wrapping_neg(), is_signed },
            ("!", _) => (self.integer()? == 0).into(),
            ("~", _) => Integer { bits: !self.integer()?, is_signed: false },
            (cast, _) => Integer { bits: self.integer()?, is_signed: cast == ".s64" },
        })
    }

    fn apply(self, operator: &str, right: Self) -> Result<Self, Fault> {
        match (self, right) {
            (Float(a), Float(b)) => Ok(match operator {
                "+" => Float(a + b),
                "-" => Float(a - b),
                "*" => Float(a * b),
                "/" => Float(a / b),
                _ => compare(operator, a, b).ok_or("this operator takes integers")?,
            }),
            (Integer { bits: a, is_signed: is_left_signed }, Integer { bits: b, is_signed }) => {
                let is_signed = is_signed && is_left_signed;
                let widen = |bits: i64, is_signed| match is_signed {
                    true => i128::from(bits),
                    false => i128::from(bits.cast_unsigned()),
                };
                let (x, y) = (widen(a, is_signed), widen(b, is_signed));
                let (bits, is_signed) = match operator {
                    "/" | "%" if b == 0 => return Err("this divides by zero"),
                    "+" => (x + y, is_signed),
                    "-" => (x - y, is_signed),
                    "*" => (x.wrapping_mul(y), is_signed),
                    "/" => (x / y, is_signed),
                    "%" => (widen(a, false) % widen(b, false), false),
                    "&" => (x & y, is_signed),
                    "|" => (x | y, is_signed),
                    "^" => (x ^ y, is_signed),
                    "<<" => (x << (b & 63), is_left_signed),
                    ">>" => (widen(a, is_left_signed) >> (b & 63), is_left_signed),
                    "&&" => return Ok((a != 0 && b != 0).into()),
                    "||" => return Ok((a != 0 || b != 0).into()),
                    _ => return compare(operator, x, y).ok_or("this is no operator"),
                };
                Ok(Integer { bits: bits as i64, is_signed })
            }
            _ => Err("this mixes an integer and a float"),
        }
    }
}

fn compare<T: PartialOrd>(operator: &str, a: T, b: T) -> Option<Constant> {
    let holds = match operator {
        "==" => a == b,
        "!=" => a != b,
        "<" => a < b,
        "<=" => a <= b,
        ">" => a > b,
        ">=" => a >= b,
        _ => return None,
    };
    Some(holds.into())
}

/// Gives `fault` the text from `start` to `cursor` as its place.
pub(super) fn invalid(cursor: &Cursor<'_>, start: usize, fault: Fault) -> Error {
    Error::new(ErrorKind::InvalidOperand, cursor.span_from(start), fault)
}

fn conditional(cursor: &mut Cursor<'_>, depth: u32) -> Result<Constant> {
    skip_space(cursor);
    let start = cursor.position();
    let condition = binary(cursor, 1, depth)?;
    if !eat(cursor, b'?') {
        return Ok(condition);
    }
    let condition = condition.integer().map_err(|fault| invalid(cursor, start, fault))?;
    let first = conditional(cursor, depth + 1)?;
    if !eat(cursor, b':') {
        return Err(expected(cursor, "`:`"));
    }
    let second = conditional(cursor, depth + 1)?;
    Ok(if condition != 0 { first } else { second })
}

/// Reads operands that are joined by operators of at least the precedence `least`.
fn binary(cursor: &mut Cursor<'_>, least: u8, depth: u32) -> Result<Constant> {
    skip_space(cursor);
    let start = cursor.position();
    let mut left = unary(cursor, depth)?;
    loop {
        let mut ahead = *cursor;
        skip_space(&mut ahead);
        // `%2` is a name.
        let is_name = ahead.byte(0) == b'%' && in_word(ahead.byte(1));
        let next = OPERATORS.into_iter().find(|&(operator, _)| ahead.eat_str(operator));
        let Some((operator, precedence)) = next.filter(|it| it.1 >= least && !is_name) else {
            return Ok(left);
        };
        *cursor = ahead;
        let right = binary(cursor, precedence + 1, depth)?;
        left = left.apply(operator, right).map_err(|fault| invalid(cursor, start, fault))?;
    }
}

fn unary(cursor: &mut Cursor<'_>, depth: u32) -> Result<Constant> {
    skip_space(cursor);
    let start = cursor.position();
    if depth > MAX_DEPTH {
        let message = format!("an expression nests at most {MAX_DEPTH} deep");
        return Err(Error::new(ErrorKind::LimitExceeded, cursor.span_from(start), message));
    }
    let close = |cursor: &mut Cursor<'_>| match eat(cursor, b')') {
        true => Ok(()),
        false => Err(expected(cursor, "`)`")),
    };
    let operator = match ["+", "-", "!", "~", "("].into_iter().find(|it| cursor.eat_str(it)) {
        Some("(") => match [".s64", ".u64"].into_iter().find(|it| cursor.eat_name(it)) {
            Some(cast) => close(cursor).map(|()| cast)?,
            None => return conditional(cursor, depth + 1).and_then(|it| close(cursor).and(Ok(it))),
        },
        Some(operator) => operator,
        None => {
            let named = TABLE.constants.iter().find(|(name, _)| cursor.eat_name(name));
            let named = named.map(|&(_, value)| Integer { bits: value.into(), is_signed: true });
            return named.map_or_else(|| literal(cursor), Ok);
        }
    };
    unary(cursor, depth + 1)?.prefix(operator).map_err(|fault| invalid(cursor, start, fault))
}

fn literal(cursor: &mut Cursor<'_>) -> Result<Constant> {
    if !cursor.at_number() {
        return Err(expected(cursor, "a number"));
    }
    let start = cursor.position();
    let digits = cursor.take_while(Cursor::is_name_byte);
    let is_decimal = |it: &str| it.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    if digits.strip_suffix(['e', 'E']).is_some_and(is_decimal)
        && matches!(cursor.byte(0), b'+' | b'-')
    {
        cursor.advance(1);
        cursor.take_while(Cursor::is_name_byte);
    }
    let value = literal_value(&cursor.text()[start..cursor.position()]);
    value.ok_or_else(|| invalid(cursor, start, "this is no number of 64 bits"))
}

fn literal_value(text: &str) -> Option<Constant> {
    let digits = text.strip_suffix('U').unwrap_or(text);
    let hex = || u64::from_str_radix(&text[2..], 16).ok();
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        [b'0', b'f' | b'F', bits @ ..] if bits.len() == 8 => {
            return Some(Float(f32::from_bits(hex()? as u32).into()));
        }
        [b'0', b'd' | b'D', bits @ ..] if bits.len() == 16 => {
            return Some(Float(f64::from_bits(hex()?)));
        }
        _ if text.contains(['.', 'e', 'E']) => return text.parse().ok().map(Float),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let bits = u64::from_str_radix(digits, radix).ok()?.cast_signed();
    Some(Integer { bits, is_signed: bits >= 0 && !text.ends_with('U') })
}
