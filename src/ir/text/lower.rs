//! An op as an instruction. It is written out as a line of assembly, so that the one operand parser
//! and the one encoder check it. `raise.rs` goes the other way.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use compact_str::{CompactString, ToCompactString, format_compact};

use super::attributes::{Meaning, takes};
use super::value::Placed;
use super::{Argument, Call, Op, vocabulary};
use crate::ir::Inst;
use crate::ir::labels::{quoted, unquoted};
use crate::ir::symbols::Symbols;
use crate::table::{Joint, KeyMeaning, RegisterClass, Shape};
use crate::text::Cursor;
use crate::{Access, Arch, Class, Error, ErrorKind, Mnemonic, Opcode, Register};
use crate::{Result, Span, Statement};

/// An operand as assembly writes it.
struct Written {
    text: CompactString,
    register: Option<Register>,
    span: Span,
}

/// One instruction of an op.
struct Side {
    mnemonic: Placed<Mnemonic>,
    results: Vec<Written>,
    sources: Vec<Written>,
}

/// If `opcode` is an atomic that can return the old value: the word and the modifier that ask for it.
pub fn returning(opcode: Opcode) -> Option<(&'static str, &'static str)> {
    let modifier = vocabulary(opcode.arch()).returning.filter(|_| opcode.is(Class::Atomic))?;
    Some((modifier.split(':').next()?, modifier)).filter(|(word, _)| takes(opcode, word))
}

impl Op {
    pub(super) fn lower(
        &self,
        arch: &'static Arch,
        symbols: &mut Symbols,
        warnings: &mut Vec<Error>,
    ) -> Result<Inst> {
        let mnemonic = self.call.mnemonic(arch)?;
        let mut meaning = Meaning::of(mnemonic.opcode(), &self.attributes)?;
        warnings.append(&mut meaning.warnings);
        let mut sides = Vec::from([Side::new(mnemonic, &self.call, &mut meaning)?]);
        if let Some(Placed(_, span)) = meaning.marks.first().map(|(_, mark)| mark) {
            return Err(Error::new(ErrorKind::InvalidModifier, *span, "there is no such operand"));
        }
        if let Some(partner) = &self.partner {
            sides.push(Side::new(partner.mnemonic(arch)?, partner, &mut meaning)?);
        }
        sides[0].complete(&mut meaning)?;

        let mut inst = self.encode_without_implicit(&mut sides, &meaning, symbols)?;
        (inst.issue, inst.latency) =
            (meaning.issue.unwrap_or(inst.issue), meaning.latency.unwrap_or(inst.latency));
        inst.origin = self.origin;
        meaning.tokens.sort_unstable();
        meaning.tokens.dedup();
        if !meaning.tokens.is_empty() {
            inst.details_mut().tokens = meaning.tokens;
        }
        Ok(meaning.comment.into_iter().fold(inst, Inst::with_comment))
    }

    /// Sources may name what the instruction reads anyway. They go, one by one, until it encodes.
    fn encode_without_implicit(
        &self,
        sides: &mut [Side],
        meaning: &Meaning,
        symbols: &mut Symbols,
    ) -> Result<Inst> {
        let (mut dropped, mut first_error) = (Vec::new(), None::<Error>);
        loop {
            let error = match self.encode(sides, meaning, symbols) {
                Ok(inst)
                    if dropped.iter().all(|&it| inst.reads().any(|read| read.overlaps(it))) =>
                {
                    return Ok(inst);
                }
                Ok(_) => Error::new(ErrorKind::OperandCount, self.origin.span, "too many sources"),
                Err(error) => error,
            };
            let error = first_error
                .take()
                .filter(|_| error.kind() == ErrorKind::OperandCount)
                .unwrap_or(error);
            match sides.iter_mut().rev().find_map(Side::drop_implicit_source) {
                Some(register) => dropped.push(register),
                None => return Err(error),
            }
            first_error = Some(error);
        }
    }

    fn encode(&self, sides: &[Side], meaning: &Meaning, symbols: &mut Symbols) -> Result<Inst> {
        let arch = sides[0].mnemonic.opcode().arch();
        let mut line = Assembly { text: String::with_capacity(96), pieces: Vec::with_capacity(8) };
        for (index, side) in sides.iter().enumerate() {
            if index > 0 {
                line.push(" ", arch.isa.joiner.unwrap_or(super::JOINER), side.mnemonic.1);
            }
            side.write(&mut line);
        }
        meaning.modifiers.iter().for_each(|modifier| line.push(" ", modifier, modifier.1));
        let inst = symbols.encode(&line.text, |scope| {
            let mut cursor = Cursor::new(&line.text);
            let statement = Statement::parse(arch, &mut cursor, scope)?;
            // A string with a comment or a line break in it would hide what follows.
            if !cursor.rest().is_empty() {
                let span = Span::new(cursor.position(), cursor.position());
                return Err(Error::new(ErrorKind::Syntax, span, "this holds more than an operand"));
            }
            Ok(statement.in_any_order())
        });
        let inst = inst.map_err(|error| {
            let span = line.origin(error.span()).unwrap_or(self.origin.span);
            error.at(span)
        })?;
        check_directions(&inst, sides).map(|()| inst)
    }
}

/// Fails if a register stands on the wrong side of `=`.
fn check_directions(inst: &Inst, sides: &[Side]) -> Result<()> {
    let written = sides.iter().flat_map(|side| {
        let results = side.results.iter().map(|it| (it, Access::Read, "read, so it is no result"));
        results
            .chain(side.sources.iter().map(|it| (it, Access::Write, "written, so it is no source")))
    });
    let slots = || inst.instruction().slots(inst.instruction().shape());
    // With operands left out, it is not known which is which.
    let is_whole = written.clone().count() == slots().count();
    match written
        .zip(slots())
        .find(|((it, wrong, _), slot)| it.register.is_some() && slot.access == *wrong)
    {
        Some(((it, _, why), _)) if is_whole => {
            Err(Error::new(ErrorKind::InvalidOperand, it.span, format!("this operand is {why}")))
        }
        _ => Ok(()),
    }
}

impl Call {
    fn mnemonic(&self, arch: &'static Arch) -> Result<Placed<Mnemonic>> {
        let Placed(name, span) = &self.mnemonic;
        Ok(Placed(arch.mnemonic(name).ok_or_else(|| arch.unknown_mnemonic(name, *span))?, *span))
    }
}

impl Side {
    /// Takes from `meaning` the marks that it uses, and gives it the tokens among the operands.
    fn new(mnemonic: Placed<Mnemonic>, call: &Call, meaning: &mut Meaning) -> Result<Self> {
        let opcode = mnemonic.opcode();
        let mut write = |arguments: &[Placed<Argument>], is_result| {
            let mut written = Vec::with_capacity(arguments.len());
            for argument in arguments {
                let place = (is_result, written.len());
                written.extend(Written::new(opcode.arch(), argument, place, meaning)?);
            }
            Ok::<_, Error>(written)
        };
        let (mut results, sources) = (write(&call.results, true)?, write(&call.sources, false)?);
        let named = |shape: &Shape| {
            let own = shape.slots.iter().take(shape.own_operands.into());
            own.filter(|slot| slot.access != Access::Read).count()
        };
        while let Some(index) = results.iter().rposition(|it| it.is_among(opcode.implicit_writes()))
            && opcode.shapes().all(|shape| results.len() > named(shape))
        {
            results.remove(index);
        }
        Ok(Self { mnemonic, results, sources })
    }

    /// Adds the operands and modifiers that the attributes stand for or that the IR leaves unsaid.
    fn complete(&mut self, meaning: &mut Meaning) -> Result<()> {
        let opcode = self.mnemonic.opcode();
        let given = self.sources.iter().rfind(|source| source.register.is_none());
        let target =
            meaning.target.take().filter(|it| given.is_none_or(|own| unquoted(&own.text) != **it));
        let target = target.map(|Placed(name, span)| (Placed(quoted(&name).into(), span), false));
        if let Some((Placed(text, span), is_remark)) = meaning.operand.take().or(target) {
            match given {
                None => self.sources.push(Written { text: text.into(), register: None, span }),
                Some(_) if is_remark => {}
                Some(_) => {
                    let message = "this stands for an operand, and the op has one already";
                    return Err(Error::new(ErrorKind::Repeated, span, message));
                }
            }
        }
        let mut attributes = vocabulary(opcode.arch()).attributes.iter();
        if let Some(last) = self.sources.last_mut().filter(|last| last.text == "0")
            && let Some(word) = attributes.find_map(|it| it.last_zero.filter(|_| it.picks(opcode)))
        {
            last.text = word.into();
        }
        if let Some((word, modifier)) = returning(opcode).filter(|_| !self.results.is_empty())
            && meaning.modifiers.iter().all(|it| it.split(':').next() != Some(word))
        {
            meaning.modifiers.push(Placed(modifier.into(), self.mnemonic.1));
        }
        Ok(())
    }

    fn drop_implicit_source(&mut self) -> Option<Register> {
        let last = self.sources.last()?.register;
        let repeats_result = last.is_some() && self.results.iter().any(|it| it.register == last);
        let implicit = self.mnemonic.opcode().implicit_reads();
        let index = match repeats_result {
            true => self.sources.len() - 1,
            false => self.sources.iter().rposition(|it| it.is_among(implicit))?,
        };
        self.sources.remove(index).register
    }

    fn write(&self, line: &mut Assembly) {
        line.push(" ", self.mnemonic.opcode().name(), self.mnemonic.1);
        line.text += self.mnemonic.suffix();
        let count = self.results.len() + self.sources.len();
        let shape = self.mnemonic.opcode().shapes().find(|shape| shape.slots.len() == count);
        for (index, operand) in self.results.iter().chain(&self.sources).enumerate() {
            let (open, close) = match shape.map(|shape| shape.slots[index].joint) {
                Some(Joint::Parentheses) => ("(", ")"),
                Some(Joint::ListStart) => (", [", ""),
                Some(Joint::ListEnd) => (", ", "]"),
                _ => (", ", ""),
            };
            line.push(
                if index == 0 { open.trim_start_matches(',') } else { open },
                &operand.text,
                operand.span,
            );
            line.text += close;
        }
    }
}

impl Written {
    /// `None` for a memory token. `place` says whether it is a result, and which.
    fn new(
        arch: &Arch,
        Placed(argument, span): &Placed<Argument>,
        place: (bool, usize),
        meaning: &mut Meaning,
    ) -> Result<Option<Self>> {
        let is_ours = |(mark, _): &mut (&KeyMeaning, _)| match **mark {
            KeyMeaning::Neg { source } | KeyMeaning::Abs { source } => place == (false, source),
            KeyMeaning::Half { is_result, index } => place == (is_result, index),
            _ => false,
        };
        let (mut is_negated, mut is_absolute) = (false, false);
        let (register, mut text) = match argument {
            Argument::Token(token) => {
                meaning.tokens.push(*token);
                return Ok(None);
            }
            Argument::Registers(range) => {
                let register = range.resolve(arch, *span)?;
                is_negated = range.is_negated;
                (Some(register), register.to_compact_string())
            }
            Argument::Other(scalar) => {
                (RegisterClass::alone(arch, scalar.text()), scalar.assembly())
            }
        };
        for (mark, Placed(half, at)) in meaning.marks.extract_if(.., is_ours) {
            is_negated |= matches!(mark, KeyMeaning::Neg { .. });
            is_absolute |= matches!(mark, KeyMeaning::Abs { .. });
            if let Some(half) = half {
                let whole = register.filter(|register| register.file.halves.is_some());
                let message = || format!("`{text}` has no halves");
                let whole =
                    whole.ok_or_else(|| Error::new(ErrorKind::InvalidModifier, at, message()))?;
                text = whole.with_half(half).to_compact_string();
            }
        }
        for (_, name) in [(is_absolute, "abs"), (is_negated, "neg")].iter().filter(|it| it.0) {
            text = format_compact!("{name}({text})");
        }
        Ok(Some(Self { text, register, span: *span }))
    }

    fn is_among(&self, registers: &[Register]) -> bool {
        self.register.is_some_and(|own| registers.iter().any(|it| it.overlaps(own)))
    }
}

/// A line of assembly that knows where each of its pieces came from.
struct Assembly {
    text: String,
    /// Where each starts in `text`, and its place in the IR.
    pieces: Vec<(usize, Span)>,
}

impl Assembly {
    fn push(&mut self, lead: &str, piece: &str, from: Span) {
        self.text += lead;
        self.pieces.push((self.text.len(), from));
        self.text += piece;
    }

    fn origin(&self, span: Span) -> Option<Span> {
        self.pieces.iter().rfind(|(start, _)| *start <= span.start()).map(|&(_, from)| from)
    }
}
