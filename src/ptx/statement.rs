//! A mnemonic with its modifiers and operands.

use alloc::format;
use alloc::vec::Vec;
use core::{fmt, iter, ptr};

use super::operand::{Observer, eat, expected, parse_all, separated};
use super::{Modifier, Operand, TABLE, in_word, skip_space};
use crate::layout::{Immediate, Style};
use crate::table::PtxRule;
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result};

/// One of the statements that the definitions describe, without its guard.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Statement<'a> {
    mnemonic: &'static str,
    modifiers: Vec<Modifier>,
    operands: Vec<Operand<'a>>,
}

/// The rule for the longest mnemonic that `word` starts with.
pub(super) fn rule_for(word: &str) -> Option<&'static PtxRule> {
    let ends = (1..=word.len().min(TABLE.mnemonics.longest)).rev();
    let mut ends = ends.filter(|&end| word.as_bytes().get(end).is_none_or(|&next| next == b'.'));
    ends.find_map(|end| TABLE.mnemonics.value(&word[..end])).map(|it| &TABLE.rules[it as usize])
}

impl<'a> Statement<'a> {
    /// Reads a statement up to its `;`.
    pub fn parse(text: &'a str) -> Result<Self> {
        parse_all(text, |cursor, observer| {
            skip_space(cursor);
            let mut ahead = *cursor;
            let word = ahead.take_while(in_word);
            let rule = rule_for(word).ok_or_else(|| {
                let message = format!("`{word}` is not a statement whose modifiers are known");
                Error::new(ErrorKind::UnknownMnemonic, ahead.span_from(cursor.position()), message)
            })?;
            Self::read(rule, cursor, observer)
        })
    }

    /// `cursor` is at the mnemonic of `rule`.
    pub(super) fn read(
        rule: &PtxRule,
        cursor: &mut Cursor<'a>,
        observer: Observer<'_>,
    ) -> Result<Self> {
        let (start, mnemonic) = (cursor.position(), rule.mnemonic);
        cursor.advance(mnemonic.len());
        let modifiers = super::modifier::parse_modifiers(rule, start, cursor, observer)?;
        let mut statement = Self { mnemonic, modifiers, operands: Vec::new() };
        loop {
            skip_space(cursor);
            let start = cursor.position();
            let mut operand = Operand::read(cursor, 0, observer)?;
            let is_address = matches!(operand, Operand::Memory(..) | Operand::Element(..));
            let mut ahead = *cursor;
            skip_space(&mut ahead);
            if let Some(attribute) =
                rule.attributes.iter().find(|it| is_address && ahead.eat_name(it))
            {
                (*cursor, operand) = (ahead, Operand::Attributed(operand.into(), attribute));
            }
            let (kind, fault) = match rule.operands.get(statement.operands.len()) {
                None => (ErrorKind::OperandCount, "takes no further operand"),
                Some(true) if !is_address => (ErrorKind::InvalidOperand, "takes an address here"),
                Some(false) if is_address => (ErrorKind::InvalidOperand, "takes no address here"),
                Some(_) => {
                    statement.operands.push(operand);
                    if eat(cursor, b',') { continue } else { break }
                }
            };
            return Err(Error::new(kind, cursor.span_from(start), format!("`{mnemonic}` {fault}")));
        }
        if !eat(cursor, b';') {
            return Err(expected(cursor, "`,` or `;`"));
        }
        if statement.operands.len() < rule.required_operands {
            let message =
                format!("`{mnemonic}` takes at least {} operands", rule.required_operands);
            return Err(Error::new(ErrorKind::OperandCount, cursor.span_from(start), message));
        }
        Ok(statement)
    }

    /// Its name without modifiers.
    pub fn mnemonic(&self) -> &'static str {
        self.mnemonic
    }

    /// Its modifiers, in the order written.
    pub fn modifiers(&self) -> &[Modifier] {
        &self.modifiers
    }

    /// Its operands.
    pub fn operands(&self) -> &[Operand<'a>] {
        &self.operands
    }

    /// What its modifiers say about `T`: the first of [`values`](Self::values), or else the default.
    pub fn value<T: Immediate + Default>(&self) -> T {
        self.values().next().unwrap_or_default()
    }

    /// Each `T` that its modifiers make up. A conversion has two types, for example.
    pub fn values<T: Immediate>(&self) -> impl Iterator<Item = T> {
        let own = self.modifiers.iter().filter(|modifier| ptr::eq(modifier.layout(), T::layout()));
        let mut own = own.peekable();
        iter::from_fn(move || {
            own.peek()?;
            let (mut value, mut given) = (T::layout().default_in(Style::Ptx), 0);
            while let Some(modifier) = own.next_if(|modifier| modifier.mask() & given == 0) {
                given |= modifier.mask();
                value = value & !modifier.mask() | modifier.bits();
            }
            T::from_value(value).ok()
        })
    }
}

impl fmt::Display for Statement<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.mnemonic)?;
        self.modifiers.iter().try_for_each(|modifier| write!(f, "{modifier}"))?;
        write!(f, " {};", separated(&self.operands))
    }
}
