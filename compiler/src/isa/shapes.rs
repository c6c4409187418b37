//! Finishes drafts as shapes, alone or in pairs, with their rules.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use isaform_core::table;
use isaform_core::table::{
    Condition, Kind, OperandSlot, Register, Rule, Separator, Shape, Test, Usage,
};

use super::Context;
use super::formats::Format;
use super::kinds::StandsFor;
use super::operands::Operand;
use super::phrases::Template;
use super::prechecks::Prechecks;
use super::rivals::Syntaxes;
use super::schema;
use super::signatures::Draft;
use crate::keep::{Keep, KeepAll, shared};
use crate::report::{Name, Span};

/// Marks, in a rule, an operand of the second half of a pair.
const SECOND: &str = "second.";

/// A signature placed in one encoding. A shape is made of one, or of the two of a pair.
#[derive(Clone)]
pub struct Placement<'a> {
    pub format: &'a Format,
    /// One for each mode.
    pub drafts: Vec<Draft>,
    pub call: Name,
    /// The signature's name, which differs from that in `call` if it is one of those under `or`.
    pub signature: &'a str,
    pub reads: &'static [Register],
    pub suffix: Option<u8>,
    pub is_bare: bool,
    /// A bit for each feature that a processor must have.
    pub needs: u16,
    pub templates: Vec<Template>,
}

/// A shape in each mode, with the usual bits of its forms.
pub struct ModalShape {
    pub by_mode: Vec<&'static Shape>,
    pub bits: u128,
    /// Where its operands and then its modifiers are written.
    pub spans: Vec<Span>,
    pub templates: Vec<Template>,
}

/// Makes shapes, which share the tables of their formats and prechecks.
pub struct Shapes<'a> {
    cx: Context<'a>,
    format_tables: IndexMap<&'static str, &'static table::Format>,
    prechecks: Prechecks,
    syntaxes: Syntaxes,
}

impl<'a> Shapes<'a> {
    pub fn new(cx: Context<'a>) -> Self {
        Self {
            cx,
            format_tables: IndexMap::new(),
            prechecks: Prechecks::default(),
            syntaxes: Syntaxes::default(),
        }
    }

    /// The formats that shapes have, the most specific first.
    pub fn formats(&self) -> &'static [&'static table::Format] {
        let mut formats: Vec<_> = self.format_tables.values().copied().collect();
        formats.sort_by_key(|format| Reverse(format.mask.count_ones()));
        formats.keep_all()
    }

    /// The shapes of one placement, or of two with the pair's own rules.
    pub fn resolve(
        &mut self,
        placements: &[&Placement<'_>],
        pair_rules: &[Name],
    ) -> Option<ModalShape> {
        let first = placements[0];
        let opcode = placements.iter().fold(0, |all, it| all | it.format.op.mask());
        let templates = first.templates.clone();
        let mut shapes = ModalShape { by_mode: Vec::new(), bits: 0, spans: Vec::new(), templates };
        let signature = placements.iter().map(|it| it.signature).collect::<Vec<_>>().join(".");
        let form_names = [
            first.format.name,
            signature.keep(),
            format!("{}.{signature}", first.format.name).leak(),
        ];
        for (mode, own) in first.drafts.iter().enumerate() {
            let mut draft = own.clone();
            if let Some(second) = placements.get(1) {
                let other = second.drafts[mode].clone();
                draft.operands.extend(other.operands);
                draft.modifiers.extend(other.modifiers);
                draft.rules.extend(other.rules.into_iter().chain(pair_rules.iter().cloned()));
                draft.fixed.set(other.fixed);
                draft.fill.set(other.fill);
                draft.check(first.format, opcode, &first.call, self.cx.report).then_some(())?;
            }
            let modifiers = draft.modifiers.iter().map(|(slot, _)| *slot).keep_all();
            let slots = draft.operands.iter().map(|operand| operand.slot).keep_all();
            let is_modal = |name| {
                self.cx.schema.rules.entries.get(name).is_some_and(|it| it.in_mode.is_some())
            };
            let is_usual =
                |usual: &&&Shape| usual.slots.iter().zip(slots).all(|(a, b)| std::ptr::eq(*a, *b));
            if let Some(usual) = shapes.by_mode.first().filter(is_usual)
                && !draft.rules.iter().any(is_modal)
            {
                shapes.by_mode.push(usual);
                continue;
            }
            let modifier_bits = modifiers.iter().fold(0, |all, slot| all | slot.mask);
            let fixed = draft.fixed.mask | opcode;
            let owned =
                slots.iter().fold(fixed | modifier_bits | first.format.beyond(), |all, slot| {
                    all | slot.owned() | selector(&slot.kind)
                });
            let halves = slots.iter().fold(0, |all, slot| all | slot.half.mask());
            let defaults = modifiers.iter().fold(0, |all, slot| all | slot.default);
            shapes.bits = draft.fill.bits & !(owned | halves)
                | defaults & !fixed
                | draft.fixed.bits & !opcode;

            let names: IndexSet<_> = draft.rules.iter().collect();
            let (own_operands, partners) = draft.operands.split_at(own.operands.len());
            let mut rules: Vec<_> = names
                .into_iter()
                .filter_map(|name| self.rule(name, placements, [own_operands, partners], mode))
                .collect();
            rules.sort_by_key(|rule| rule.is_tolerated);
            // A flag such as `a16` would be taken for one more operand.
            let mut keys = modifiers.iter().flat_map(|slot| slot.keys);
            let has_ambiguous_key = keys.any(|key| self.looks_like_register(key));
            let fewest = slots.iter().filter(|slot| slot.is_required()).count();
            let ambiguous = if has_ambiguous_key { (2 << slots.len()) - (1 << fewest) } else { 0 };
            let spans = draft.operands.iter().map(|operand| operand.written.span());
            shapes.spans =
                spans.chain(draft.modifiers.iter().map(|(_, span)| span.clone())).collect();
            let cases = || slots.iter().flat_map(|slot| slot.cases());
            shapes.by_mode.push(shared(Shape {
                format: self.format_table(first.format),
                partner_format: placements.get(1).map(|second| self.format_table(second.format)),
                size: first.format.size(),
                fixed,
                owned,
                modifier_bits,
                sign_bits: cases().fold(0, |all, slot| all | slot.sign_bits()),
                fewest_operands: fewest as u8,
                own_operands: own_operands.len() as u8,
                special_operands: special_operands(slots) | ambiguous,
                syntax: self.syntaxes.number(slots, ambiguous),
                names: form_names,
                is_branch: slots.last().is_some_and(|slot| slot.is_branch()),
                required_modifiers: bit_set(modifiers, |slot| slot.usage == Usage::Required),
                always_has_modifier: modifiers.iter().any(|slot| {
                    slot.usage != Usage::Optional || shapes.bits & slot.mask != slot.default
                }),
                precheck: self.prechecks.precheck(slots, modifiers, &rules),
                slots,
                modifiers,
                rules: rules.keep_all(),
                suffix: first.suffix,
                is_bare: first.is_bare,
                is_input_only: draft.is_input_only,
                needs: placements.iter().fold(0, |all, it| all | it.needs),
            }));
        }
        Some(shapes)
    }

    fn looks_like_register(&self, word: &str) -> bool {
        let mut numbers =
            self.cx.registers.prefixes.iter().filter_map(|it| word.strip_prefix(it.0.as_str()));
        numbers.any(|number| number.parse::<u16>().is_ok())
    }

    /// The rule `name`, unless it is about operands that this shape lacks.
    fn rule(
        &mut self,
        name: &Name,
        placements: &[&Placement<'_>],
        operands: [&[Operand]; 2],
        mode: usize,
    ) -> Option<&'static Rule> {
        let rule = self.cx.schema.rules.find(name, self.cx.report)?;
        if let Some(name) = &rule.in_mode {
            let Some(only) = self.cx.schema.modes.iter().position(|it| it == name) else {
                return self.cx.report.unknown("mode", name, &self.cx.schema.modes);
            };
            (only == mode).then_some(())?;
        }
        if let Some(exempt) = &rule.unless_both {
            self.cx.schema.signatures.find(exempt, self.cx.report)?;
            placements
                .iter()
                .find(|it| it.call.get_ref().split_whitespace().next() != Some(exempt.get_ref()))?;
        }
        let classes = self.cx.kinds.classes(&rule.of, self.cx.schema, self.cx.report);
        let test = match rule {
            schema::Rule { at_most: Some(limit), apart: None, .. } => {
                let counted: Vec<_> = rule
                    .implicit
                    .iter()
                    .filter_map(|name| self.cx.registers.find(name, self.cx.report))
                    .collect();
                let reads = placements
                    .iter()
                    .flat_map(|it| it.reads)
                    .filter(|read| counted.iter().any(|it| it.file == read.file));
                Test::AtMost {
                    limit: *limit,
                    classes,
                    implicit: reads.copied().collect::<IndexSet<_>>().keep_all(),
                }
            }
            schema::Rule {
                at_most: None,
                apart: Some([first, second]),
                banks,
                unless_same,
                ..
            } => {
                let [first, second] =
                    [first, second].map(|name| self.operand_index(name, placements, operands));
                Test::Apart {
                    first: first?,
                    second: second?,
                    classes,
                    banks: banks.filter(|&banks| banks > 0),
                    unless_same: *unless_same,
                }
            }
            schema::Rule { at_most: None, apart: None, never, in_mode, tolerated, .. }
                if !never.is_empty() || in_mode.is_some() || *tolerated =>
            {
                let format = placements[0].format;
                let conditions: Vec<_> = never
                    .iter()
                    .map(|(name, values)| format.condition(name, values, self.cx.report))
                    .collect();
                let is_absent = |name: &Name| {
                    format.operands.contains_key(name)
                        && !operands[0].iter().any(|it| it.slot.name == name.get_ref())
                };
                Test::Never {
                    conditions: conditions
                        .into_iter()
                        .collect::<Option<Vec<_>>>()
                        .filter(|_| !never.keys().any(is_absent))?
                        .keep_all(),
                }
            }
            _ => {
                return self.cx.report.fail(
                    name.span(),
                    format!(
                        "the rule `{name}` needs one of `at_most`, `apart`, `never` and `in_mode`"
                    ),
                );
            }
        };
        Some(shared(Rule { message: rule.message.keep(), test, is_tolerated: rule.tolerated }))
    }

    fn operand_index(
        &mut self,
        written: &Name,
        placements: &[&Placement<'_>],
        operands: [&[Operand]; 2],
    ) -> Option<u8> {
        let (half, name) = written
            .get_ref()
            .strip_prefix(SECOND)
            .map_or((0, written.get_ref().as_str()), |name| (1, name));
        if !placements.get(half).is_some_and(|it| it.format.operands.contains_key(name)) {
            return self.cx.report.fail(
                written.span(),
                format!("the format `{}` has no operand `{written}`", placements[0].format.name),
            );
        }
        let index = operands[half]
            .iter()
            .position(|it| it.slot.name == name || it.alias.as_deref() == Some(name))?;
        Some((half * operands[0].len() + index) as u8)
    }

    /// What the decoder needs of a format to step over an instruction that it does not know.
    fn format_table(&mut self, format: &Format) -> &'static table::Format {
        if let Some(table) = self.format_tables.get(format.name) {
            return table;
        }
        let mut literals = Vec::new();
        for slot in format.operands.values() {
            let (Some(field), Some(kind)) = (&slot.at, &slot.holds) else { continue };
            let excluded = self.cx.kinds.classes(
                slot.without.as_deref().unwrap_or_default(),
                self.cx.schema,
                self.cx.report,
            );
            for entry in
                self.cx.kinds.find(kind, self.cx.schema, self.cx.report).unwrap_or_default()
            {
                if let (StandsFor::Literal { size }, 0) =
                    (&entry.stands_for, entry.class & excluded)
                {
                    literals.push((
                        Condition {
                            field: *field,
                            values: [(entry.first.into(), entry.last.into())].keep_all(),
                        },
                        *size,
                    ));
                }
            }
        }
        let when = format
            .when
            .iter()
            .filter_map(|(name, values)| format.condition(name, values, self.cx.report))
            .keep_all();
        let keeps = self.kept_results(format);
        let (name, size, opcode) = (format.name, format.size(), format.op);
        let table = shared(table::Format {
            name,
            size,
            mask: format.fixed.mask,
            bits: format.fixed.bits,
            when,
            opcode,
            literals: literals.keep_all(),
            keeps,
        });
        self.format_tables.insert(format.name, table);
        table
    }

    /// The results that keep part of their old value in `format`, each with when it does.
    fn kept_results(&self, format: &Format) -> &'static [(&'static str, &'static [Condition])] {
        let mut kept = Vec::new();
        for (name, when) in &format.keeps {
            if !self.cx.formats.values().any(|it| it.operands.contains_key(name)) {
                self.cx.report.error(name.span(), format!("no format has an operand `{name}`"));
            }
            let when =
                when.iter().filter_map(|(name, it)| format.condition(name, it, self.cx.report));
            kept.push((name.keep(), when.keep_all()));
        }
        kept.keep_all()
    }
}

/// A bit for each of `items` that passes `test`.
fn bit_set<T>(items: &[T], test: impl Fn(&T) -> bool) -> u32 {
    items.iter().rev().fold(0, |all, item| all << 1 | u32::from(test(item)))
}

/// Structured text, a branch target, an operand in brackets, and the one before that, which may be left out.
fn special_operands(slots: &[&'static OperandSlot]) -> u32 {
    let bracketed =
        bit_set(slots, |slot| !matches!(slot.separator, Separator::Comma | Separator::Space));
    bracketed
        | bracketed >> 1
        | bit_set(slots, |slot| slot.is_branch() || matches!(slot.kind, Kind::Layout { .. }))
}

/// The bits that an operand's cases are chosen by. The case that is printed tells their value.
fn selector(kind: &Kind) -> u128 {
    match kind {
        Kind::Selected { cases } => cases.iter().fold(0, |all, (when, _)| all | when.field.mask()),
        _ => 0,
    }
}
