//! Lays a signature over a format, and checks that every bit then has one owner.

use isaform_core::table::{CAPACITY, Meaning, ModifierSlot, ModifierStyle};

use super::Context;
use super::formats::{Format, MAX_BITS, Setting};
use super::modifiers::Modifiers;
use super::operands::{Operand, Operands};
use super::schema::{Schema, Signature};
use crate::report::{Name, Report, Span};

/// After a modifier's name, it says that some architectures have no such modifier.
pub const MAYBE: char = '?';

/// A signature in a format: an instruction, or half of a pair, less its opcode.
#[derive(Clone)]
pub struct Draft {
    pub operands: Vec<Operand>,
    pub modifiers: Vec<(&'static ModifierSlot, Span)>,
    /// Without the opcode.
    pub fixed: Setting,
    pub fill: Setting,
    pub rules: Vec<Name>,
    pub is_input_only: bool,
}

/// The signature `name` with all that it extends. Operands, modifiers and templates replace; the rest
/// adds up.
pub fn flatten(name: &Name, schema: &Schema, report: &Report) -> Option<Signature> {
    let mut flat = schema.signatures.find(name, report)?.clone();
    let mut seen = vec![name.clone()];
    while let Some(name) = flat.extends.take() {
        report.enter(&mut seen, &name, "extends")?;
        let base = schema.signatures.find(&name, report)?.clone();
        let has_template = flat.syntax.is_some() || flat.line.is_some();
        flat = Signature {
            extends: base.extends,
            operands: flat.operands.or(base.operands),
            modifiers: flat.modifiers.or(base.modifiers),
            syntax: flat.syntax.or(base.syntax.filter(|_| !has_template)),
            line: flat.line.or(base.line.filter(|_| !has_template)),
            fixed: base.fixed.into_iter().chain(flat.fixed).collect(),
            fill: base.fill.into_iter().chain(flat.fill).collect(),
            rules: [base.rules, flat.rules].concat(),
            effects: [base.effects, flat.effects].concat(),
            without: [base.without, flat.without].concat(),
            bare: [base.bare, flat.bare].concat(),
            or: flat.or,
            input_only: flat.input_only,
        };
    }
    Some(flat)
}

/// Makes drafts, which share the operands and modifiers that they have in common.
pub struct Drafter<'a> {
    cx: Context<'a>,
    pub operands: Operands<'a>,
    pub modifiers: Modifiers<'a>,
}

impl<'a> Drafter<'a> {
    pub fn new(cx: Context<'a>) -> Self {
        Self { cx, operands: Operands::new(cx), modifiers: Modifiers::new(cx) }
    }

    pub fn draft(
        &mut self,
        format: &Format,
        signature: &Signature,
        call: &Name,
        mode: usize,
        list_length: usize,
    ) -> Option<Draft> {
        // Each operand is tried, so that each can report.
        let operands: Vec<_> = signature
            .operands
            .iter()
            .flatten()
            .map(|it| match self.operands.counted(it, call) {
                Some(counted) => self.operands.counted_operands(format, &counted, it, list_length),
                None => self.operands.operand(format, it, call, mode).map(|operand| vec![operand]),
            })
            .collect();
        let operands = operands.into_iter().collect::<Option<Vec<_>>>()?.concat();
        for name in format.always.iter().filter(|name| !format.modifiers.contains_key(*name)) {
            format.lacks::<()>("modifier", name, format.modifiers.keys(), self.cx.report);
        }
        let names: indexmap::IndexSet<_> =
            signature.modifiers.iter().flatten().chain(&format.always).collect();
        let modifiers = names
            .into_iter()
            .filter_map(|name| {
                Some((
                    self.modifiers.modifier(
                        format,
                        name.get_ref().trim_end_matches(MAYBE),
                        &operands,
                    )?,
                    name.span(),
                ))
            })
            .collect();
        let (mut fixed, mut fill) = (format.fixed, format.fill);
        fixed.set(format.setting(&signature.fixed, self.cx.report));
        fill.set(format.setting(&signature.fill, self.cx.report));
        let rules = format.rules.iter().chain(&signature.rules).cloned().collect();
        let draft =
            Draft { operands, modifiers, fixed, fill, rules, is_input_only: signature.input_only };
        draft.check(format, format.op.mask(), call, self.cx.report).then_some(draft)
    }
}

impl Draft {
    /// `opcode` is the mask of the opcode, or of both of a pair's.
    pub fn check(&self, format: &Format, opcode: u128, call: &Name, report: &Report) -> bool {
        let faults = self.overlaps(format, opcode, call).chain(self.misplaced(format, call));
        faults.map(|(span, message)| report.error(span, message)).count() == 0
    }

    fn overlaps(
        &self,
        format: &Format,
        opcode: u128,
        call: &Name,
    ) -> impl Iterator<Item = (Span, String)> {
        let mut owners = vec![
            ("the fixed bits".to_owned(), self.fixed.mask, call.span()),
            ("the opcode".to_owned(), opcode, call.span()),
        ];
        // A list of bits may repeat what a register's half says.
        let listed = self
            .modifiers
            .iter()
            .filter(|(it, _)| matches!(it.style, ModifierStyle::Bits { .. }))
            .fold(0, |all, (it, _)| all | it.mask);
        for operand in &self.operands {
            let mask = operand
                .slot
                .cases()
                .fold(0, |all, case| all | case.owned() | case.half.mask() & !listed);
            owners.push((format!("`{}`", operand.slot.name), mask, operand.written.span()));
        }
        owners.extend(
            self.modifiers
                .iter()
                .map(|(it, span)| (format!("`{}`", it.name), it.mask, span.clone())),
        );
        let mut faults = Vec::new();
        for (index, (name, mask, span)) in owners.iter().enumerate() {
            if let Some((other, both)) = owners[..index]
                .iter()
                .map(|(other, bits, _)| (other, bits & mask & !format.shared))
                .find(|(_, both)| *both != 0)
            {
                faults.push((
                    span.clone(),
                    format!(
                        "{name} overlaps {other} at bit {} in the format `{}`",
                        both.trailing_zeros(),
                        format.name
                    ),
                ));
            }
        }
        faults.into_iter()
    }

    fn misplaced(&self, format: &Format, call: &Name) -> impl Iterator<Item = (Span, String)> {
        let mut faults = Vec::new();
        if self.operands.len().max(self.modifiers.len()) > CAPACITY {
            faults.push((
                call.span(),
                format!("an instruction has at most {CAPACITY} operands and {CAPACITY} modifiers"),
            ));
        }
        for (index, operand) in self.operands.iter().enumerate() {
            if operand.slot.is_branch() && index + 1 != self.operands.len() {
                faults.push((
                    operand.written.span(),
                    "a branch target must be the last operand".into(),
                ));
            }
            let choices = operand
                .slot
                .cases()
                .filter_map(|case| case.codes())
                .flat_map(|codes| codes.choices);
            let is_too_long = |size: u8| format.bits + 8 * u32::from(size) > MAX_BITS;
            if { choices }
                .any(|it| matches!(it.meaning, Meaning::Literal { size } if is_too_long(size)))
            {
                let message =
                    format!("with its literal, `{}` would pass {MAX_BITS} bits", format.name);
                faults.push((operand.written.span(), message));
            }
        }
        for (index, (modifier, span)) in self.modifiers.iter().enumerate() {
            let mut earlier = self.modifiers[..index].iter().flat_map(|(it, _)| it.keys);
            if let Some(key) = earlier.find(|key| modifier.keys.contains(key)) {
                faults.push((span.clone(), format!("two modifiers are spelt `{key}`")));
            }
        }
        faults.into_iter()
    }
}
