//! Registers as the text IR writes them: `v7`, `v[4:7]`, `v 7`, `acc0:15`, `-v1`, `SCC0`, `LDS3`.

use alloc::format;
use core::fmt;

use super::value::{Scalar, is_word_byte};
use super::{Argument, vocabulary};
use crate::table::{Ir, RegisterClass};
use crate::text::Cursor;
use crate::{Arch, Error, ErrorKind, Register, Result, Span};

/// The class whose numbers are regions of memory.
const TOKENS: &str = "LDS";

/// Registers of a class, which the processor may lack.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ClassRange {
    class: &'static RegisterClass,
    first: u16,
    count: u8,
    pub is_negated: bool,
}

/// The one register that `class` stands for, if it does not stand for a file.
fn named(class: &RegisterClass, arch: &Arch) -> Option<Register> {
    arch.isa.meanings[arch.isa.words.find(class.stands_for)?].register
}

/// The class that `word` names with no number after it, as its first register.
pub(super) fn class_alone(arch: &Arch, word: &str) -> Option<Register> {
    let class = vocabulary(arch).classes.iter().find(|class| class.name == word)?;
    let file = || arch.register_file(class.stands_for).filter(|file| file.count() == 1);
    named(class, arch).or_else(|| Some(file()?.at(0)))
}

impl ClassRange {
    /// The whole of `register` in the first class that has it.
    pub fn of(arch: &Arch, register: Register) -> Option<Self> {
        let whole = Register { half: None, ..register };
        vocabulary(arch).classes.iter().find_map(|class| {
            let (first, count) = match named(class, arch) {
                Some(named) => (named == whole).then_some((0, 1))?,
                None if class.stands_for == whole.file.name() => (whole.index, whole.count),
                None => return None,
            };
            Some(Self { class, first, count, is_negated: false })
        })
    }

    pub fn resolve(self, arch: &Arch, span: Span) -> Result<Register> {
        let Self { class, first, count, .. } = self;
        let register = match named(class, arch) {
            Some(named) => Some(named).filter(|it| first == 0 && [1, it.count].contains(&count)),
            None => {
                arch.register_file(class.stands_for).map(|it| Register { count, ..it.at(first) })
            }
        };
        let message = || format!("{arch} has no register `{}`", Self { is_negated: false, ..self });
        register.ok_or_else(|| Error::new(ErrorKind::InvalidOperand, span, message()))
    }
}

impl Argument {
    pub fn parse(words: &'static Ir, cursor: &mut Cursor<'_>) -> Result<Self> {
        let start = cursor.start();
        if let Some(registers) = Self::parse_registers(words, cursor)? {
            return Ok(registers);
        }
        let scalar = Scalar::parse(cursor, "an operand")?;
        if matches!(scalar, Scalar::Quoted(_)) || cursor.byte(0) != b'(' {
            return Ok(Self::Other(scalar));
        }
        // Such as `hwreg(1, 0, 2)`.
        cursor.advance(1);
        cursor.take_while(|byte| is_word_byte(byte) || b"-, \t".contains(&byte));
        let text = format!("{})", &cursor.text()[start..cursor.position()]);
        cursor.expect(b')').map(|()| Self::Other(Scalar::Bare(text.into())))
    }

    fn parse_registers(words: &'static Ir, cursor: &mut Cursor<'_>) -> Result<Option<Self>> {
        let (start, mut ahead) = (cursor.position(), *cursor);
        let is_negated = ahead.eat(b'-');
        let name = ahead.take_while(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        let class = words.classes.iter().find(|class| class.name == name);
        let is_known = class.is_some() || name == TOKENS && !is_negated;
        if name.is_empty() || !is_known && ahead.peek() != b'[' {
            return Ok(None);
        }
        if !is_known {
            let message = format!("`{name}` is no class of registers");
            return Err(Error::new(ErrorKind::UnknownName, ahead.span_from(start), message)
                .suggesting(name, words.classes.iter().map(|class| class.name)));
        }
        let has_brackets = ahead.eat(b'[');
        if !has_brackets && !ahead.peek().is_ascii_digit() {
            return Ok(None);
        }
        let first = number(&mut ahead)?;
        let mut after = ahead;
        let is_range = after.eat(b':') && after.byte(0) != b':';
        let last = if is_range { number(&mut after).inspect(|_| ahead = after)? } else { first };
        if has_brackets {
            ahead.expect(b']')?;
        } else if is_word_byte(ahead.byte(0)) {
            // A symbol such as `s1_base`, or half of a register.
            return Ok(None);
        }
        *cursor = ahead;
        let count = last.checked_sub(first).map(|it| u8::try_from(it.saturating_add(1)));
        let message = match (class, u16::try_from(first), count) {
            (None, ..) if first == last => return Ok(Some(Self::Token(first))),
            (None, ..) => "a memory token is one number",
            (Some(class), Ok(first), Some(Ok(count))) => {
                return Ok(Some(Self::Registers(ClassRange { class, first, count, is_negated })));
            }
            (_, _, None) => "a range goes from its lowest register to its highest",
            _ => "there is no such register",
        };
        Err(Error::new(ErrorKind::OutOfRange, cursor.span_from(start), message))
    }

    /// Text for assembly, in quotes where the IR would take it for something else.
    pub fn verbatim(words: &'static Ir, text: &str) -> Self {
        let bare = Self::Other(Scalar::Bare(text.into()));
        let is_read_back = Self::parse(words, &mut Cursor::new(text)).is_ok_and(|it| it == bare);
        if is_read_back { bare } else { Self::Other(Scalar::Quoted(text.into())) }
    }
}

fn number(cursor: &mut Cursor<'_>) -> Result<u32> {
    cursor.peek();
    let mut start = *cursor;
    let digits = cursor.take_while(|byte| byte.is_ascii_digit());
    digits.parse().map_err(|_| start.expected("the number of a register"))
}

impl fmt::Display for ClassRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, name, first) =
            (if self.is_negated { "-" } else { "" }, self.class.name, self.first);
        match self.count {
            1 => write!(f, "{sign}{name}{first}"),
            count => write!(f, "{sign}{name}[{first}:{}]", u32::from(first) + u32::from(count) - 1),
        }
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registers(registers) => registers.fmt(f),
            Self::Token(token) => write!(f, "{TOKENS}{token}"),
            Self::Other(scalar) => scalar.fmt(f),
        }
    }
}
