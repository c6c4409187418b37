//! Finishes drafts as shapes, alone or in pairs, with their rules.

use super::Resolver;
use super::formats::Format;
use super::kinds::StandsFor;
use super::model::{
    self, Condition, Joint, Kind, OperandSlot, Presence, Register, Rule, Shape, Test, Usage,
};
use super::operands::Operand;
use super::schema;
use super::signatures::Draft;
use crate::emit::Shared;
use crate::report::Name;

/// Marks, in a rule, an operand of the second half of a pair.
const SECOND: &str = "second.";

/// One instruction's part in a shape.
#[derive(Clone)]
pub struct Part<'a> {
    pub format: &'a Format,
    /// One for each mode.
    pub drafts: Vec<Draft>,
    pub call: Name,
    pub reads: Vec<Register>,
    pub suffix: Option<u8>,
    pub is_bare: bool,
    /// A bit for each feature that a processor must have.
    pub needs: u16,
}

/// A shape in each mode, with the usual bits of its forms.
pub struct Shapes {
    pub by_mode: Vec<Shared<Shape>>,
    pub bits: u128,
}

impl Resolver<'_> {
    /// The shapes of one part, or of two with the pair's own rules.
    pub fn shapes(&mut self, parts: &[&Part<'_>], pair_rules: &[Name]) -> Option<Shapes> {
        let first = parts[0];
        let opcode = parts.iter().fold(0, |all, part| all | part.format.op.mask());
        let mut shapes = Shapes { by_mode: Vec::new(), bits: 0 };
        for (mode, own) in first.drafts.iter().enumerate() {
            let mut draft = own.clone();
            if let Some(second) = parts.get(1) {
                let other = second.drafts[mode].clone();
                draft.operands.extend(other.operands);
                draft.modifiers.extend(other.modifiers);
                draft.rules.extend(other.rules.into_iter().chain(pair_rules.iter().cloned()));
                draft.fixed.set(other.fixed);
                draft.fill.set(other.fill);
                draft.check(first.format, opcode, &first.call, self.report).then_some(())?;
            }
            let modifiers: Vec<_> = draft.modifiers.iter().map(|(slot, _)| slot.clone()).collect();
            let slots: Vec<_> = draft.operands.iter().map(|operand| operand.slot.clone()).collect();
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

            let names: indexmap::IndexSet<_> = draft.rules.iter().collect();
            let (own_operands, partners) = draft.operands.split_at(own.operands.len());
            let mut rules: Vec<_> = names
                .into_iter()
                .filter_map(|name| self.rule(name, parts, [own_operands, partners], mode))
                .collect();
            rules.sort_by_key(|rule| rule.is_tolerated);
            // A flag such as `a16` would be taken for one more operand.
            let mut keys = modifiers.iter().flat_map(|slot| &slot.keys);
            let has_ambiguous_key = keys.any(|key| self.looks_like_register(key));
            let cases = || slots.iter().flat_map(|slot| slot.cases());
            shapes.by_mode.push(Shared::new(Shape {
                format: self.format_table(first.format),
                partner_format: parts.get(1).map(|second| self.format_table(second.format)),
                size: first.format.size(),
                fixed,
                owned,
                modifier_bits,
                sign_bits: cases().fold(0, |all, slot| all | slot.sign_bits()),
                fewest_operands: slots
                    .iter()
                    .filter(|slot| slot.presence == Presence::Required)
                    .count() as u8,
                own_operands: own_operands.len() as u8,
                special_operands: special_operands(&slots)
                    | u32::from(has_ambiguous_key) << slots.len(),
                is_branch: slots.last().is_some_and(
                    |slot| matches!(&slot.kind, Kind::Number { number } if number.branch.is_some()),
                ),
                required_modifiers: bit_set(&modifiers, |slot| slot.usage == Usage::Required),
                always_has_modifier: modifiers.iter().any(|slot| {
                    slot.usage != Usage::Optional || shapes.bits & slot.mask != slot.default
                }),
                screen: self.screens.screen(&slots, &modifiers, &rules),
                slots,
                modifiers,
                rules,
                suffix: first.suffix,
                is_bare: first.is_bare,
                is_input_only: draft.is_input_only,
                needs: parts.iter().fold(0, |all, part| all | part.needs),
            }));
        }
        Some(shapes)
    }

    fn looks_like_register(&self, word: &str) -> bool {
        let mut numbers =
            self.registers.prefixes.iter().filter_map(|it| word.strip_prefix(&it.0.0));
        numbers.any(|number| number.parse::<u16>().is_ok())
    }

    /// The rule `name`, unless it is about operands that this shape lacks.
    fn rule(
        &mut self,
        name: &Name,
        parts: &[&Part<'_>],
        operands: [&[Operand]; 2],
        mode: usize,
    ) -> Option<Shared<Rule>> {
        let rule = self.schema.rules.find(name, self.report)?;
        if let Some(name) = &rule.in_mode {
            let Some(only) = self.schema.modes.iter().position(|it| it == name) else {
                return self.report.fail(name.span(), format!("no mode is named `{name}`"));
            };
            (only == mode).then_some(())?;
        }
        if let Some(exempt) = &rule.unless_both {
            self.schema.signatures.find(exempt, self.report)?;
            parts.iter().find(|part| {
                part.call.get_ref().split_whitespace().next() != Some(exempt.get_ref())
            })?;
        }
        let classes = self.kinds.classes(&rule.of, self.schema, self.report);
        let test = match rule {
            schema::Rule { at_most: Some(limit), apart: None, .. } => {
                let counted: Vec<_> = rule
                    .implicit
                    .iter()
                    .filter_map(|name| self.registers.find(name, self.report))
                    .collect();
                let reads = parts
                    .iter()
                    .flat_map(|part| &part.reads)
                    .filter(|read| counted.iter().any(|it| it.file == read.file));
                Test::AtMost {
                    limit: *limit,
                    classes,
                    implicit: reads
                        .cloned()
                        .collect::<indexmap::IndexSet<_>>()
                        .into_iter()
                        .collect(),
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
                    [first, second].map(|name| self.operand_index(name, parts, operands));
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
                let format = parts[0].format;
                let conditions: Vec<_> = never
                    .iter()
                    .map(|(name, values)| self.condition(format, name, values))
                    .collect();
                let is_absent = |name: &Name| {
                    format.operands.contains_key(name)
                        && !operands[0].iter().any(|it| it.slot.name == *name.get_ref())
                };
                Test::Never {
                    conditions: conditions
                        .into_iter()
                        .collect::<Option<_>>()
                        .filter(|_| !never.keys().any(is_absent))?,
                }
            }
            _ => {
                return self.report.fail(
                    name.span(),
                    format!(
                        "the rule `{name}` needs one of `at_most`, `apart`, `never` and `in_mode`"
                    ),
                );
            }
        };
        Some(Shared::new(Rule {
            message: rule.message.clone(),
            test,
            is_tolerated: rule.tolerated,
        }))
    }

    fn operand_index(
        &mut self,
        written: &Name,
        parts: &[&Part<'_>],
        operands: [&[Operand]; 2],
    ) -> Option<u8> {
        let (half, name) = written
            .get_ref()
            .strip_prefix(SECOND)
            .map_or((0, written.get_ref().as_str()), |name| (1, name));
        if !parts.get(half).is_some_and(|part| part.format.operands.contains_key(name)) {
            return self.report.fail(
                written.span(),
                format!("the format `{}` has no operand `{written}`", parts[0].format.name),
            );
        }
        let index = operands[half]
            .iter()
            .position(|it| it.slot.name == name || it.alias.as_deref() == Some(name))?;
        Some((half * operands[0].len() + index) as u8)
    }

    /// What the decoder needs of a format to step over an instruction that it does not know.
    fn format_table(&mut self, format: &Format) -> Shared<model::Format> {
        if let Some(table) = self.format_tables.get(&format.name) {
            return table.clone();
        }
        let mut literals = Vec::new();
        for slot in format.operands.values() {
            let (Some(field), Some(kind)) = (&slot.at, &slot.holds) else { continue };
            let excluded = self.kinds.classes(
                slot.without.as_deref().unwrap_or_default(),
                self.schema,
                self.report,
            );
            for entry in self.kinds.find(kind, self.schema, self.report).unwrap_or_default() {
                if let (StandsFor::Literal { size }, 0) =
                    (&entry.stands_for, entry.class & excluded)
                {
                    literals.push((
                        Condition {
                            field: field.clone(),
                            values: vec![(entry.first.into(), entry.last.into())],
                        },
                        *size,
                    ));
                }
            }
        }
        let when = format
            .when
            .iter()
            .filter_map(|(name, values)| self.condition(format, name, values))
            .collect();
        let keeps = self.kept_results(format);
        let (name, size, opcode) = (format.name.clone(), format.size(), format.op.clone());
        let table = Shared::new(model::Format {
            name,
            size,
            mask: format.fixed.mask,
            bits: format.fixed.bits,
            when,
            opcode,
            literals,
            keeps,
        });
        self.format_tables.insert(format.name.clone(), table.clone());
        table
    }
}

/// A bit for each of `items` that passes `test`.
fn bit_set<T>(items: &[T], test: impl Fn(&T) -> bool) -> u32 {
    items.iter().rev().fold(0, |all, item| all << 1 | u32::from(test(item)))
}

/// Structured text, an operand in brackets, and the one before that, which may be left out.
fn special_operands(slots: &[Shared<OperandSlot>]) -> u32 {
    let bracketed = bit_set(slots, |slot| !matches!(slot.joint, Joint::Comma | Joint::Space));
    bracketed | bracketed >> 1 | bit_set(slots, |slot| matches!(slot.kind, Kind::Layout { .. }))
}

/// The bits that an operand's cases are chosen by. The case that is printed tells their value.
fn selector(kind: &Kind) -> u128 {
    match kind {
        Kind::Selected { cases } => cases.iter().fold(0, |all, (when, _)| all | when.field.mask()),
        _ => 0,
    }
}
