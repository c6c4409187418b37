//! An op as an instruction, by way of a [`Statement`]. `raise.rs` goes the other way.

use alloc::format;
use alloc::vec::Vec;

use super::attributes::{Meaning, Setting, takes};
use super::items::only_layout;
use super::operand::{Content, Given};
use super::value::Placed;
use super::{Argument, Call, Op, vocabulary};
use crate::expr::Scope;
use crate::ir::Inst;
use crate::ir::labels::{quoted, unquoted};
use crate::ir::origin::is_in_text;
use crate::ir::symbols::Symbols;
use crate::table::{Kind, OperandSlot, Shape};
use crate::{Access, Arch, Class, Error, ErrorKind, Mnemonic, Opcode, Register};
use crate::{Result, Span, Statement, Value};

/// One instruction of an op.
#[derive(Clone)]
struct Side<'a> {
    mnemonic: Placed<Mnemonic>,
    results: Vec<Given<'a>>,
    sources: Vec<Given<'a>>,
}

/// If `opcode` is an atomic that can return the old value: the modifier that asks for it, as its
/// word and any value.
pub fn returning(opcode: Opcode) -> Option<(&'static str, Option<&'static str>)> {
    let modifier = vocabulary(opcode.arch()).returning.filter(|_| opcode.is(Class::Atomic))?;
    let mut parts = modifier.splitn(2, ':');
    Some((parts.next()?, parts.next())).filter(|(word, _)| takes(opcode, word))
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

        let mut encode =
            |sides: &[Side<'_>]| self.encode_without_implicit(sides, &meaning, symbols);
        let mut inst = encode(&sides).or_else(|error| {
            if !sides.iter_mut().fold(false, |any, side| any | side.add_unsaid()) {
                return Err(error);
            }
            // A count would include what the text does not show.
            encode(&sides)
                .map_err(|next| if next.kind() == ErrorKind::OperandCount { error } else { next })
        })?;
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

    /// The sources may include implicit registers. Those are dropped one by one until it encodes.
    fn encode_without_implicit(
        &self,
        sides: &[Side<'_>],
        meaning: &Meaning<'_>,
        symbols: &mut Symbols,
    ) -> Result<Inst> {
        let mut encode = |sides: &[Side<'_>]| {
            let inst = symbols.encode(|scope| self.encode(sides, meaning, scope))?;
            check_directions(&inst, sides).map(|()| inst)
        };
        let mut error = match encode(sides) {
            Ok(inst) => return Ok(inst),
            Err(error) => error,
        };
        let (mut sides, mut dropped) = (sides.to_vec(), Vec::new());
        while let Some(register) = sides.iter_mut().rev().find_map(Side::drop_implicit_source) {
            dropped.push(register);
            let next = match encode(&sides) {
                Ok(inst)
                    if dropped.iter().all(|&it| inst.reads().any(|read| read.overlaps(it))) =>
                {
                    return Ok(inst);
                }
                Ok(_) => Error::new(ErrorKind::OperandCount, self.origin.span, "too many sources"),
                Err(next) => next,
            };
            if error.kind() != ErrorKind::OperandCount {
                error = next;
            }
        }
        Err(error)
    }

    fn encode(
        &self,
        sides: &[Side<'_>],
        meaning: &Meaning<'_>,
        scope: &mut dyn Scope,
    ) -> Result<Inst> {
        let Placed(mnemonic, span) = sides[0].mnemonic;
        let (mut statement, mut symbol) = (Statement::placed(mnemonic, span), None);
        for (index, side) in sides.iter().enumerate() {
            if index > 0 {
                statement = statement.paired_with(side.mnemonic.opcode());
            }
            for operand in side.results.iter().chain(&side.sources) {
                operand.add_to(&mut statement, scope, &mut symbol)?;
            }
        }
        for Placed(setting, span) in &meaning.modifiers {
            setting.add_to(&mut statement, *span, scope)?;
        }
        let (inst, _) = Inst::encode(&statement).map_err(|error| {
            if is_in_text(error.span()) { error } else { error.at(self.origin.span) }
        })?;
        Ok(symbol.into_iter().fold(inst, Inst::with_symbol))
    }
}

/// Fails if a register stands on the wrong side of `=`.
fn check_directions(inst: &Inst, sides: &[Side<'_>]) -> Result<()> {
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

/// The results or the sources of `shape`, without those of a partner.
fn slots(shape: &Shape, is_result: bool) -> impl Iterator<Item = &'static OperandSlot> + Clone {
    let own = shape.slots.iter().take(shape.own_operands.into()).copied();
    own.filter(move |slot| (slot.access != Access::Read) == is_result)
}

impl<'a> Side<'a> {
    /// Takes from `meaning` the marks that it uses, and gives it the tokens among the operands.
    fn new(mnemonic: Placed<Mnemonic>, call: &'a Call, meaning: &mut Meaning<'_>) -> Result<Self> {
        let opcode = mnemonic.opcode();
        let mut lower = |arguments: &'a [Placed<Argument>], is_result| {
            let mut operands = Vec::with_capacity(arguments.len());
            for argument in arguments {
                if let Some(mut operand) = Given::of(opcode.arch(), argument, meaning)? {
                    operand.mark(is_result, operands.len(), meaning)?;
                    operands.push(operand);
                }
            }
            Ok::<_, Error>(operands)
        };
        let (mut results, sources) = (lower(&call.results, true)?, lower(&call.sources, false)?);
        while let Some(index) = results.iter().rposition(|it| it.is_among(opcode.implicit_writes()))
            && opcode.shapes().all(|shape| results.len() > slots(shape, true).count())
        {
            results.remove(index);
        }
        let mut side = Self { mnemonic, results, sources };
        side.join_items();
        Ok(side)
    }

    /// The commas in `(vmcnt(0), lgkmcnt(0))` are those of one operand.
    fn join_items(&mut self) {
        if let [first, .., last] = &*self.sources
            && only_layout(self.mnemonic.opcode()).is_some()
            && let Some(items) = self.sources.iter().map(Given::text).collect::<Option<Vec<_>>>()
        {
            let span = Span::new(first.span.start(), last.span.end());
            self.sources = [Given::new(Content::Assembly(items.join(", ").into()), span)].into();
        }
    }

    /// Adds the operands and modifiers that the attributes stand for or that the IR leaves unsaid.
    fn complete(&mut self, meaning: &mut Meaning<'a>) -> Result<()> {
        let opcode = self.mnemonic.opcode();
        let given = self.sources.iter().rfind(|source| source.register.is_none());
        let mut implied = None;
        if let Some(items) = meaning.items.take().filter(|it| given.is_none() || !it.of.is_remark) {
            let value = items.operand(opcode)?.map(|it| Value::Integer(it.cast_signed()));
            implied = value.map(|value| Given::new(Content::Value(value), items.span));
        }
        if let Some(Placed(name, span)) = meaning.target.take().filter(|_| implied.is_none())
            && given.and_then(Given::text).is_none_or(|own| unquoted(own) != name)
        {
            implied = Some(Given::new(Content::Assembly(quoted(name)), span));
        }
        if let Some(implied) = implied {
            if given.is_some() {
                let message = "this stands for an operand, and the op has one already";
                return Err(Error::new(ErrorKind::Repeated, implied.span, message));
            }
            self.sources.push(implied);
        }
        let mut attributes = vocabulary(opcode.arch()).attributes.iter();
        if let Some(last) = self.sources.last_mut().filter(|last| last.is_zero())
            && let Some(word) = attributes
                .find_map(|it| it.last_zero.filter(|_| super::attributes::picks(it.of, opcode)))
        {
            last.content = Content::Assembly(word.into());
        }
        if let Some((word, value)) = returning(opcode).filter(|_| !self.results.is_empty())
            && meaning.modifiers.iter().all(|it| it.key() != word)
        {
            meaning.modifiers.push(Placed(Setting::named(word, value), self.mnemonic.1));
        }
        Ok(())
    }

    /// Fills in the default register of each optional operand, if exactly those are missing from
    /// the results or from the sources. Returns whether it filled in any.
    fn add_unsaid(&mut self) -> bool {
        let Placed(mnemonic, span) = self.mnemonic;
        let (opcode, arch) = (mnemonic.opcode(), mnemonic.opcode().arch());
        let usual = |slot: &OperandSlot| {
            let mut unsaid = vocabulary(arch).unsaid.iter();
            let unsaid = unsaid
                .find(|it| it.operand == slot.name && super::attributes::picks(it.of, opcode))?;
            let Kind::Coded { codes } = slot.kind else { return None };
            Some(Register { count: codes.registers, ..arch.register_file(unsaid.file)?.at(0) })
        };
        let Some(shape) = opcode.shapes().max_by_key(|shape| shape.own_operands) else {
            return false;
        };
        let mut has_added = false;
        for (operands, is_result) in [(&mut self.results, true), (&mut self.sources, false)] {
            let usual = slots(shape, is_result).map(usual);
            if operands.len() == usual.clone().filter(Option::is_none).count() {
                for (index, register) in usual.enumerate().filter_map(|(at, it)| Some((at, it?))) {
                    operands.insert(index, Given::of_register(arch, register, span));
                    has_added = true;
                }
            }
        }
        has_added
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
}
