//! Expressions whose value comes later, and how they are worked out.
//!
//! They may be nested and chained to any depth, so evaluation keeps its own stack, and each node
//! remembers its result.

use alloc::format;
use alloc::vec::Vec;

use super::symbols::{Definition, Position, SymbolId, Symbols};
use crate::expr::{Base, Binary, Deferred, Operation, Part, Term, Unary};
use crate::object::{RelocationKind, SectionId};
use crate::{Error, ErrorKind, Span};

/// Marks a handle that is a symbol, so that using a label stores nothing.
const SYMBOL: u32 = 1 << 31;
/// How often nodes may be visited: this much, and more for each node.
const STEPS: usize = 20_000_000;
const STEPS_PER_NODE: usize = 16;

/// A function of two constants, to which every call is reduced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Max,
    Min,
    /// The first, rounded up to a multiple of the second.
    AlignTo,
}

impl Function {
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Max => Some(a.max(b)),
            Self::Min => Some(a.min(b)),
            Self::AlignTo => {
                a.cast_unsigned().checked_next_multiple_of(b.cast_unsigned()).map(u64::cast_signed)
            }
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Node {
    Operation(Operation),
    Call(Function, Term, Term),
    /// `term@specifier`
    Specified(RelocationKind, Term),
    /// The value that a symbol was set to.
    Variable(SymbolId, Deferred),
}

impl Node {
    fn operands(self) -> [Term; 2] {
        match self {
            Self::Operation(Operation::Binary(_, a, b)) | Self::Call(_, a, b) => [a, b],
            Self::Operation(Operation::Unary(_, a) | Operation::Part(_, a))
            | Self::Specified(_, a) => [a, Term::Constant(0)],
            Self::Variable(_, a) => [Term::Deferred(a), Term::Constant(0)],
            Self::Operation(_) => [Term::Constant(0); 2],
        }
    }
}

/// `plus - minus + addend`: the most that a relocation can express.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Relocatable {
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub addend: i64,
    pub specifier: Option<RelocationKind>,
}

impl Relocatable {
    pub fn number(addend: i64) -> Self {
        Self { addend, ..Self::default() }
    }

    fn symbol(id: SymbolId) -> Self {
        Self { plus: Some(id), ..Self::default() }
    }

    pub fn constant(self) -> Option<i64> {
        (self == Self::number(self.addend)).then_some(self.addend)
    }

    /// The place in a section that it is, if it is one.
    pub fn position(self, symbols: &Symbols) -> Option<Position> {
        let label = self.plus.filter(|_| self.minus.is_none() && self.specifier.is_none())?;
        let Position { section, offset } = symbols[label].position()?;
        Some(Position { section, offset: offset.wrapping_add_signed(self.addend) })
    }

    fn negated(self) -> Result<Self, Fault> {
        let Self { plus, minus, addend, specifier } = self;
        let negated = Self { plus: minus, minus: plus, addend: addend.wrapping_neg(), specifier };
        if specifier.is_none() { Ok(negated) } else { Err(Fault::NotRelocatable) }
    }

    fn sum(self, other: Self, symbols: &Symbols) -> Result<Self, Fault> {
        let one = |[a, b]: [Option<SymbolId>; 2]| match a.and(b) {
            Some(_) => Err(undefined_among([a, b], symbols)),
            None => Ok(a.or(b)),
        };
        let (mut plus, mut minus) = ([self.plus, other.plus], [self.minus, other.minus]);
        let mut addend = self.addend.wrapping_add(other.addend);
        let specifier = self.specifier.or(other.specifier);
        for (i, j) in [(0, 1), (1, 0)].into_iter().filter(|_| specifier.is_none()) {
            if let Some(distance) = plus[i].zip(minus[j]).and_then(|it| distance(it, symbols)) {
                (plus[i], minus[j], addend) = (None, None, addend.wrapping_add(distance));
            }
        }
        Ok(Self { plus: one(plus)?, minus: one(minus)?, addend, specifier })
    }
}

fn distance((to, from): (SymbolId, SymbolId), symbols: &Symbols) -> Option<i64> {
    match (symbols[to].position(), symbols[from].position()) {
        (Some(to), Some(from)) if to.section == from.section => {
            Some(to.offset.wrapping_sub(from.offset).cast_signed())
        }
        _ => (to == from).then_some(0),
    }
}

/// The fault for symbols that did not cancel out: one is undefined, or they are addresses.
pub fn undefined_among<const N: usize>(ids: [Option<SymbolId>; N], symbols: &Symbols) -> Fault {
    let mut ids = ids.into_iter().flatten();
    let undefined = ids.find(|&id| symbols[id].definition == Definition::Undefined);
    undefined.map_or(Fault::NotRelocatable, Fault::Undefined)
}

/// Why an expression has no value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The symbol is not defined yet.
    Waiting(SymbolId),
    /// The symbol is never defined, and a linker could not help.
    Undefined(SymbolId),
    Cyclic,
    NotRelocatable,
    Arithmetic,
    TooLong,
}

impl Fault {
    pub fn error(self, span: Span, symbols: &Symbols) -> Error {
        let error = |kind, message: &str| Error::new(kind, span, message);
        match self {
            Self::Waiting(id) | Self::Undefined(id) if symbols.name(id).is_empty() => {
                error(ErrorKind::UndefinedSymbol, "the label that this refers to is not defined")
            }
            Self::Waiting(id) => {
                let message = format!("`{}` must be defined before this line", symbols.name(id));
                error(ErrorKind::UndefinedSymbol, &message)
            }
            Self::Undefined(id) => {
                let name = symbols.name(id);
                let defined =
                    symbols.ids().filter(|&id| symbols[id].definition != Definition::Undefined);
                // The search is bounded, as there may be millions of symbols and many errors.
                error(ErrorKind::UndefinedSymbol, &format!("`{name}` is not defined"))
                    .suggesting(name, defined.take(10_000).map(|id| symbols.name(id)))
            }
            Self::Cyclic => error(ErrorKind::UndefinedSymbol, "this value depends on itself"),
            Self::NotRelocatable => {
                error(ErrorKind::InvalidOperand, "this cannot be computed from addresses")
                    .with_help("only the distance between two labels of one section is a constant")
            }
            Self::Arithmetic => {
                error(ErrorKind::OutOfRange, "this divides by zero or shifts too far")
            }
            Self::TooLong => {
                error(ErrorKind::LimitExceeded, "the symbols take too long to work out")
            }
        }
    }
}

#[derive(Debug, Clone, Copy)]
enum State {
    Fresh,
    Visiting,
    Done(Result<Relocatable, Fault>),
}

#[derive(Debug)]
struct Entry {
    node: Node,
    state: State,
    is_relative: bool,
}

#[derive(Debug, Default)]
pub struct Terms {
    entries: Vec<Entry>,
    stack: Vec<usize>,
    steps: usize,
    /// Whether the source has ended, so that an undefined symbol is one of another object.
    is_closed: bool,
    pub origin: Origin,
}

/// The section of raw code and its address, if that is known.
#[derive(Debug, Clone, Copy, Default)]
pub struct Origin(pub Option<(SectionId, u64)>);

impl Origin {
    pub fn address_of(self, at: Position) -> Option<i64> {
        let (_, start) = self.0.filter(|&(section, _)| section == at.section)?;
        Some(start.wrapping_add(at.offset).cast_signed())
    }

    /// `value` as a number, if the address of each label in it is known.
    pub fn located(self, value: Relocatable, symbols: &Symbols) -> Option<i64> {
        let address = |id: Option<SymbolId>| {
            id.map_or(Some(0), |id| self.address_of(symbols[id].position()?))
        };
        let sum =
            value.addend.wrapping_add(address(value.plus)?).wrapping_sub(address(value.minus)?);
        value.specifier.is_none().then_some(sum)
    }
}

impl Terms {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn close(&mut self) {
        self.is_closed = true;
    }

    pub fn symbol(id: SymbolId, symbols: &mut Symbols) -> Deferred {
        symbols[id].is_captured = true;
        Deferred(id.0 | SYMBOL)
    }

    pub fn add(&mut self, node: Node) -> Deferred {
        let is_relative = match node {
            Node::Operation(Operation::Binary(Binary::Subtract, ..)) | Node::Call(..) => false,
            Node::Specified(kind, _) => kind.is_relative(),
            _ => node
                .operands()
                .iter()
                .any(|it| matches!(it, Term::Deferred(it) if self.is_relative(*it))),
        };
        self.entries.push(Entry { node, state: State::Fresh, is_relative });
        Deferred(self.entries.len() as u32 - 1)
    }

    /// The part that `term` is, if it is one, and what it is a part of.
    pub fn part_of(&self, term: Deferred) -> (Option<&'static Part>, Term) {
        match self.entries.get(term.0 as usize).map(|entry| entry.node) {
            Some(Node::Operation(Operation::Part(part, whole))) => (Some(part), whole),
            _ => (None, Term::Deferred(term)),
        }
    }

    /// An operation that is known not to fail.
    pub fn binary(&mut self, operator: Binary, a: Term, b: Term) -> Term {
        if let (Term::Constant(a), Term::Constant(b)) = (a, b)
            && let Some(value) = operator.apply(a, b)
        {
            return Term::Constant(value);
        }
        Term::Deferred(self.add(Node::Operation(Operation::Binary(operator, a, b))))
    }

    /// Whether, as an operand, it is counted from the literal that holds it. LLVM decides that by
    /// its form: it has a symbol that is not part of a subtraction.
    pub fn is_relative(&self, term: Deferred) -> bool {
        term.0 & SYMBOL != 0 || self.entries[term.0 as usize].is_relative
    }

    /// Evaluates a term that is used only once. If it is a constant, the nodes after the first
    /// `count` are freed.
    pub fn fold(
        &mut self,
        term: Deferred,
        count: usize,
        symbols: &mut Symbols,
    ) -> Result<Relocatable, Fault> {
        let value = self.evaluate(Term::Deferred(term), symbols)?;
        if value.constant().is_some() {
            self.entries.truncate(count);
        }
        Ok(value)
    }

    pub fn evaluate(&mut self, term: Term, symbols: &mut Symbols) -> Result<Relocatable, Fault> {
        let mut needed = match self.known(term, symbols) {
            Ok(result) => return result,
            Err(index) => Some(index),
        };
        if self.steps > STEPS + STEPS_PER_NODE * self.entries.len() {
            return Err(Fault::TooLong);
        }
        let mut result = Err(Fault::Cyclic);
        while let Some(index) = needed.take().or_else(|| self.stack.pop()) {
            self.steps += 1;
            self.entries[index].state = State::Visiting;
            let node = self.entries[index].node;
            match node.operands().map(|operand| self.known(operand, symbols)) {
                [Err(operand), _] | [_, Err(operand)] => {
                    self.stack.push(index);
                    needed = Some(operand);
                }
                [Ok(a), Ok(b)] => {
                    result = a.and_then(|a| compute(node, [a, b?], self.origin, symbols));
                    self.entries[index].state = State::Done(result);
                }
            }
        }
        result
    }

    /// The result for `term`, or else the node that must be visited first.
    #[inline]
    fn known(&self, term: Term, symbols: &Symbols) -> Result<Result<Relocatable, Fault>, usize> {
        let index = match term {
            Term::Constant(value) => return Ok(Ok(Relocatable::number(value))),
            Term::Deferred(Deferred(index)) if index & SYMBOL == 0 => index,
            Term::Deferred(Deferred(handle)) => {
                let id = SymbolId(handle & !SYMBOL);
                match symbols[id].definition {
                    Definition::Pending(Deferred(index)) => index,
                    Definition::Constant(value) => return Ok(Ok(Relocatable::number(value))),
                    Definition::Undefined if !self.is_closed => return Ok(Err(Fault::Waiting(id))),
                    _ => return Ok(Ok(Relocatable::symbol(id))),
                }
            }
        } as usize;
        match self.entries[index].state {
            State::Done(Err(Fault::Waiting(id)))
                if self.is_closed || symbols[id].definition != Definition::Undefined =>
            {
                Err(index)
            }
            State::Fresh => Err(index),
            State::Visiting => Ok(Err(Fault::Cyclic)),
            State::Done(result) => Ok(result),
        }
    }
}

fn compute(
    node: Node,
    [a, b]: [Relocatable; 2],
    origin: Origin,
    symbols: &mut Symbols,
) -> Result<Relocatable, Fault> {
    let constants = origin.located(a, symbols).zip(origin.located(b, symbols));
    let constants =
        constants.ok_or_else(|| undefined_among([a.plus, a.minus, b.plus, b.minus], symbols));
    let number = |result: Option<i64>| result.map(Relocatable::number).ok_or(Fault::Arithmetic);
    match node {
        Node::Operation(Operation::Binary(Binary::Add, ..)) => a.sum(b, symbols),
        Node::Operation(Operation::Binary(Binary::Subtract, ..)) => a.sum(b.negated()?, symbols),
        Node::Operation(Operation::Binary(operator, ..)) => {
            constants.and_then(|(a, b)| number(operator.apply(a, b)))
        }
        Node::Operation(Operation::Unary(Unary::Negate, _)) => a.negated(),
        Node::Operation(Operation::Unary(operator, _)) => {
            number(Some(operator.apply(constants?.0)))
        }
        Node::Operation(Operation::Part(part, _)) if part.base == Base::Absolute => {
            number(Some(part.of(constants?.0)))
        }
        Node::Operation(_) => Err(Fault::NotRelocatable),
        Node::Call(function, ..) => constants.and_then(|(a, b)| number(function.apply(a, b))),
        Node::Specified(_, _) if a.specifier.is_some() => Err(Fault::NotRelocatable),
        Node::Specified(kind, _) => Ok(Relocatable { specifier: Some(kind), ..a }),
        Node::Variable(id, _) => {
            if let Some(constant) = a.constant() {
                symbols[id].definition = Definition::Constant(constant);
            } else if let Some((position, label)) = a.position(symbols).zip(a.plus) {
                // It has a binding of its own, which decides how it is relocated.
                symbols[id].definition = position.into();
                symbols.aliases.push((id, label));
                return Ok(Relocatable::symbol(id));
            }
            Ok(a)
        }
    }
}
