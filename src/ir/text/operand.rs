//! An op's argument as an instruction's operand.

use alloc::borrow::Cow;
use alloc::format;

use super::Argument;
use super::attributes::Meaning;
use super::value::{Placed, Scalar};
use crate::expr::Scope;
use crate::ir::labels::bare_symbol;
use crate::table::KeyMeaning;
use crate::{Arch, Error, ErrorKind, Operand, Register, Result, Span, Statement, Value};

/// An operand on its way into a statement.
#[derive(Clone)]
pub struct Given<'a> {
    pub content: Content<'a>,
    /// The register that it names, if it names one as the IR does.
    pub register: Option<Register>,
    neg: bool,
    abs: bool,
    pub span: Span,
}

#[derive(Clone, PartialEq)]
pub enum Content<'a> {
    Value(Value),
    /// What the user wrote as assembly. Its meaning can depend on its place and on symbols.
    Assembly(Cow<'a, str>),
}

impl<'a> Given<'a> {
    pub fn new(content: Content<'a>, span: Span) -> Self {
        Self { content, register: None, neg: false, abs: false, span }
    }

    /// Here alone does an argument get its registers. A memory token goes to `meaning` instead.
    pub fn of(
        arch: &Arch,
        Placed(argument, span): &'a Placed<Argument>,
        meaning: &mut Meaning<'_>,
    ) -> Result<Option<Self>> {
        Ok(Some(match argument {
            Argument::Token(token) => {
                meaning.tokens.push(*token);
                return Ok(None);
            }
            Argument::Registers(range) => {
                let register = range.resolve(arch, *span)?;
                Self { neg: range.is_negated, ..Self::of_register(arch, register, *span) }
            }
            // In assembly a leading zero would mean octal.
            Argument::Other(Scalar::Bare(text)) if let Ok(number) = text.parse() => {
                Self::new(Content::Value(Value::Integer(number)), *span)
            }
            Argument::Other(scalar) => Self {
                register: super::registers::class_alone(arch, scalar.text()),
                ..Self::new(Content::Assembly(scalar.text().into()), *span)
            },
        }))
    }

    /// A register that has neither a number nor a name is read through the word for its file.
    pub fn of_register(arch: &Arch, register: Register, span: Span) -> Self {
        let (isa, file) = (arch.isa, register.file);
        let is_word = file.prefix.is_empty() && file.names.is_empty() && register == file.at(0);
        let word = is_word.then(|| isa.meanings[isa.words.find(file.name())?].operand).flatten();
        let value = word.map_or(Value::Register(register), Value::Word);
        Self { register: Some(register), ..Self::new(Content::Value(value), span) }
    }

    /// Takes from `meaning` the signs and the half of the result or the source with this `index`.
    pub fn mark(&mut self, is_result: bool, index: usize, meaning: &mut Meaning<'_>) -> Result<()> {
        let is_ours = |(mark, _): &mut (&KeyMeaning, _)| match **mark {
            KeyMeaning::Neg { source } | KeyMeaning::Abs { source } => {
                !is_result && index == source
            }
            KeyMeaning::Half { is_result: side, index: at } => (side, at) == (is_result, index),
            _ => false,
        };
        for (mark, Placed(half, at)) in meaning.marks.extract_if(.., is_ours) {
            self.neg |= matches!(mark, KeyMeaning::Neg { .. });
            self.abs |= matches!(mark, KeyMeaning::Abs { .. });
            let Some(half) = half else { continue };
            let written = match &mut self.content {
                Content::Value(Value::Register(whole)) if whole.file.halves.is_some() => {
                    whole.half = Some(half);
                    continue;
                }
                Content::Value(value) => format!("{}", Operand::from(*value)).into(),
                Content::Assembly(text) => text.clone(),
            };
            let message = format!("`{written}` has no halves");
            return Err(Error::new(ErrorKind::InvalidModifier, at, message));
        }
        Ok(())
    }

    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Assembly(text) => Some(text),
            Content::Value(_) => None,
        }
    }

    pub fn is_zero(&self) -> bool {
        let is_zero = self.content == Content::Value(Value::Integer(0)) || self.text() == Some("0");
        is_zero && !self.neg && !self.abs
    }

    pub fn is_among(&self, registers: &[Register]) -> bool {
        self.register.is_some_and(|own| registers.iter().any(|it| it.overlaps(own)))
    }

    /// Adds it to `statement`. `symbol` gets the expression in it whose value comes later.
    pub fn add_to<'s>(
        &'s self,
        statement: &mut Statement,
        scope: &mut dyn Scope,
        symbol: &mut Option<&'s str>,
    ) -> Result<()> {
        let error = |message| Error::new(ErrorKind::InvalidOperand, self.span, message);
        let first = statement.operands().len();
        match &self.content {
            Content::Value(value) => statement.push_operand((*value).into(), self.span),
            Content::Assembly(text) => {
                for (operand, written) in statement.parse_piece(text, self.span, scope)? {
                    let own = bare_symbol(written, operand);
                    if !is_same_expression(symbol.get_or_insert(own), own) {
                        return Err(error("an instruction has room for only one symbol"));
                    }
                }
            }
        }
        match statement.operands_mut().nth(first) {
            _ if !self.neg && !self.abs => Ok(()),
            Some(operand) if !(operand.neg || operand.abs && self.abs) => {
                (operand.neg, operand.abs) = (self.neg, operand.abs || self.abs);
                Ok(())
            }
            _ => Err(error("an attribute gives this a sign that it cannot take")),
        }
    }
}

fn is_same_expression(a: &str, b: &str) -> bool {
    let tokens = |text| str::bytes(text).filter(|it| *it != b' ' || text.contains('"'));
    tokens(a).eq(tokens(b))
}
