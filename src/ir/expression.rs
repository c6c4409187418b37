//! An operand whose value is left to the assembler, read once into the names that it adds up.

use alloc::string::String;
use alloc::vec::Vec;

use crate::asm::scan;
use crate::expr::{self, Binary, Deferred, Operation, Scope, Term, Unary};
use crate::text::Cursor;
use crate::{Result, Span};

/// The name of the place where an instruction starts.
pub const HERE: &str = ".";
const HALF: i64 = u32::BITS as i64;

/// An expression, as it is written and as it is meant.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expression {
    pub text: String,
    pub sum: Sum,
}

/// A sum of names, each with a factor, plus a constant.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sum {
    pub names: Vec<(String, i64)>,
    pub constant: i64,
    /// What follows an `@`.
    pub specifier: Option<String>,
    pub shape: Shape,
}

/// What an expression does with its sum.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Whole,
    LowHalf,
    HighHalf,
    /// It is no sum. Each name that it has counts once.
    Other,
}

impl Expression {
    pub fn new(text: String) -> Self {
        let (mut sums, mut cursor) = (Sums::default(), Cursor::new(&text));
        let sum = match expr::parse(&mut cursor, &mut sums) {
            Ok(term) if cursor.at_end() => sums.take(term),
            _ => Sum::other(sums.0),
        };
        Self { text, sum }
    }

    /// The name that it is, if it is nothing more.
    pub fn name(&self) -> Option<&str> {
        let Sum { names, constant: 0, specifier: None, shape: Shape::Whole } = &self.sum else {
            return None;
        };
        if let [(name, 1)] = &names[..] { Some(name) } else { None }
    }
}

impl Sum {
    /// The names whose addresses it takes, and does not only count from.
    pub fn added(&self) -> impl Iterator<Item = &str> {
        self.names.iter().filter(|it| it.1 > 0 && it.0 != HERE).map(|it| &*it.0)
    }

    /// Whether its value may depend on where its instruction lies.
    pub fn counts_from_here(&self) -> bool {
        self.specifier.is_some() || self.names.iter().any(|it| it.0 == HERE)
    }

    fn other(parts: impl IntoIterator<Item = Self>) -> Self {
        let names = parts.into_iter().flat_map(|part| part.names).map(|(name, _)| (name, 1));
        Self { names: names.collect(), shape: Shape::Other, ..Self::default() }
    }

    fn plus(mut self, other: Self, sign: i64) -> Self {
        let has_two_specifiers =
            other.specifier.is_some() && (sign < 0 || self.specifier.is_some());
        if has_two_specifiers || [self.shape, other.shape] != [Shape::Whole; 2] {
            return Self::other([self, other]);
        }
        self.names.extend(other.names.into_iter().map(|(name, times)| (name, times * sign)));
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(sign));
        Self { specifier: self.specifier.or(other.specifier), ..self }
    }
}

/// The sum that each deferred term stands for. The parser uses each term once.
#[derive(Default)]
struct Sums(Vec<Sum>);

impl Sums {
    fn add(&mut self, sum: Sum) -> Result<Term> {
        self.0.push(sum);
        Ok(Term::Deferred(Deferred(self.0.len() as u32 - 1)))
    }

    fn take(&mut self, term: Term) -> Sum {
        match term {
            Term::Constant(constant) => Sum { constant, ..Sum::default() },
            Term::Deferred(Deferred(index)) => core::mem::take(&mut self.0[index as usize]),
        }
    }
}

impl Scope for Sums {
    fn constant(&self, _: &str) -> Option<i64> {
        None
    }

    fn symbol(&mut self, name: &str, _: Span) -> Result<Term> {
        self.add(Sum { names: [(name.into(), 1)].into(), ..Sum::default() })
    }

    fn defer(&mut self, operation: Operation, span: Span) -> Result<Term> {
        let sum = match operation {
            Operation::Unary(Unary::Negate, a) => Sum::default().plus(self.take(a), -1),
            Operation::Unary(_, a) => Sum::other([self.take(a)]),
            Operation::Binary(operator, a, b) => match (operator, self.take(a), b) {
                (Binary::Add, a, b) => a.plus(self.take(b), 1),
                (Binary::Subtract, a, b) => a.plus(self.take(b), -1),
                (Binary::And, a, Term::Constant(0xffff_ffff)) if a.shape == Shape::Whole => {
                    Sum { shape: Shape::LowHalf, ..a }
                }
                (Binary::ShiftRight, a, Term::Constant(HALF)) if a.shape == Shape::Whole => {
                    Sum { shape: Shape::HighHalf, ..a }
                }
                (_, a, b) => Sum::other([a, self.take(b)]),
            },
            _ => return Err(crate::expr::not_constant(span)),
        };
        self.add(sum)
    }

    fn special(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<Term>> {
        if cursor.byte(0) != b'"' {
            return Ok(None);
        }
        let (name, span) = scan::symbol_name(cursor)?;
        self.symbol(&name, span).map(Some)
    }

    fn is_function(&self, _: &str) -> bool {
        true
    }

    fn call(&mut self, _: &str, arguments: &[Term], _: Span) -> Result<Term> {
        let sum = Sum::other(arguments.iter().map(|&it| self.take(it)));
        self.add(sum)
    }

    fn specified(&mut self, term: Term, cursor: &mut Cursor<'_>) -> Result<Term> {
        let sum = Sum { specifier: Some(scan::specifier(cursor).0.into()), ..self.take(term) };
        self.add(sum)
    }
}

/// What adds `number` to the end of an expression.
pub fn plus(number: i64) -> String {
    if number == 0 { String::new() } else { alloc::format!("{number:+}") }
}
