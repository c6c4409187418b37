//! Resolves an operand as a signature writes it, such as `"out vdst: f32"`, in one format.

use super::Resolver;
use super::codes::Narrowing;
use super::formats::Format;
use super::model::{Access, Branch, Condition, Joint, Kind, Number, OperandSlot, Presence};
use super::schema::{self, Decoration, Selection};
use super::values::{Values, parse_integer};
use crate::emit::Shared;
use crate::field::{Field, ones};
use crate::report::Name;

/// A resolved operand.
#[derive(Clone)]
pub struct Operand {
    pub slot: Shared<OperandSlot>,
    /// A second name by which rules know it.
    pub alias: Option<String>,
    pub is_half: bool,
    pub written: Name,
}

/// The parts of `"(out name=alias: word word)"`.
struct Spec<'a> {
    access: Access,
    joint: Joint,
    name: &'a str,
    alias: Option<&'a str>,
    words: Vec<&'a str>,
}

impl<'a> Spec<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let enclosed = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
        let (head, words) = enclosed.unwrap_or(text).split_once(':')?;
        let (access, name) = match *head.split_whitespace().collect::<Vec<_>>() {
            [name] => (Access::Read, name),
            ["out", name] => (Access::Write, name),
            ["inout", name] => (Access::ReadWrite, name),
            _ => return None,
        };
        let (name, alias) =
            name.split_once('=').map_or((name, None), |(name, alias)| (name, Some(alias)));
        let joint = if enclosed.is_some() { Joint::Parentheses } else { Joint::Comma };
        Some(Self { access, joint, name, alias, words: words.split_whitespace().collect() })
    }
}

/// Replaces `$1`, `$2` and so on. The last argument stands for any that are missing.
pub fn substitute(text: &str, arguments: &[&str]) -> Option<String> {
    let mut parts = text.split('$');
    let first = parts.next()?.to_owned();
    parts.try_fold(first, |text, part| {
        let number = part.get(..1)?.parse::<usize>().ok()?.checked_sub(1)?;
        Some(text + arguments.get(number).or(arguments.last())? + &part[1..])
    })
}

/// What the words of a spec say, beside its type.
pub struct Options {
    classes: Option<u32>,
    excluded: u32,
    dropped: Vec<Decoration>,
    is_aligned: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { classes: None, excluded: 0, dropped: Vec::new(), is_aligned: true }
    }
}

impl Resolver<'_> {
    /// `call` is the row's `signature`: a name and its arguments.
    pub fn operand(
        &mut self,
        format: &Format,
        written: &Name,
        call: &Name,
        mode: usize,
    ) -> Option<Operand> {
        let arguments: Vec<_> = call.get_ref().split_whitespace().skip(1).collect();
        let Some(text) = substitute(written.get_ref(), &arguments) else {
            return self.report.fail(
                call.span(),
                format!("this signature needs a type after its name, for `{written}`"),
            );
        };
        // A fault in an argument belongs to the row that gave it.
        let place_of =
            |word: &str| if arguments.contains(&word) { call.span() } else { written.span() };
        let Some(spec) = Spec::parse(&text) else {
            return self.report.fail(
                written.span(),
                "write an operand as `name: type`, after `out` or `inout` if it is written",
            );
        };
        let schema = self.schema;
        let selection = spec.words.first().and_then(|word| schema.selections.get(word));
        let key = (format.name.clone(), text.clone(), mode);
        if let Some(operand) = self.operands.get(&key).filter(|_| selection.is_none()) {
            return Some(Operand { written: written.clone(), ..operand.clone() });
        }
        let Some(place) = format.operands.get(spec.name) else {
            return self.report.fail(
                written.span(),
                format!("the format `{}` has no operand `{}`", format.name, spec.name),
            );
        };
        let field = place.at.clone().unwrap_or_default();
        let mut slot = OperandSlot::plain(spec.name, field, spec.access, spec.joint);
        if place.implied == Some(true) {
            slot.presence = Presence::Implied;
        }
        let Some((&first, rest)) = spec.words.split_first() else {
            return self.report.fail(written.span(), "an operand needs a type after its colon");
        };
        let mut options = Options::default();
        for word in rest {
            if self.apply_word(word, &mut slot, &mut options).is_none() {
                return self
                    .report
                    .fail(place_of(word), format!("`{word}` is no class or option of an operand"));
            }
        }
        let ty = schema.types.get(first);
        if let Some(selection) = selection {
            slot.kind = self.selection(format, selection, spec.access, call, mode)?;
            slot.field = Field::default();
        } else if let Some(ty) = ty {
            self.fill_coded(&mut slot, (first, ty), place, &options, mode, written)?;
        } else if let Some(number) = schema.numbers.get(first) {
            slot.kind = Kind::Number { number: self.number(first, number) };
        } else if let Some(layout) = self.layouts.get(first) {
            slot.kind = Kind::Layout { layout: layout.clone() };
        } else {
            return self.report.fail(
                place_of(first),
                format!("no type, number, layout or selection is named `{first}`"),
            );
        }
        self.check_fit(&slot, written)?;
        let operand = Operand {
            slot: Shared::new(slot),
            alias: spec.alias.map(String::from),
            is_half: ty.is_some_and(|ty| ty.half),
            written: written.clone(),
        };
        self.operands.insert(key, operand.clone());
        Some(operand)
    }

    fn apply_word(&self, word: &str, slot: &mut OperandSlot, options: &mut Options) -> Option<()> {
        match (word, word.strip_prefix('-'), word.strip_prefix("optional=")) {
            ("unaligned", ..) => options.is_aligned = false,
            ("implied", ..) => slot.presence = Presence::Implied,
            ("spaced", ..) => slot.joint = Joint::Space,
            ("-neg", ..) => options.dropped.push(Decoration::Neg),
            ("-abs", ..) => options.dropped.push(Decoration::Abs),
            ("-sext", ..) => options.dropped.push(Decoration::Sext),
            (_, Some(class), _) => options.excluded |= self.kinds.class(class, self.schema)?,
            (_, _, Some(code)) => {
                slot.presence = Presence::Optional { code: parse_integer(code)?.try_into().ok()? }
            }
            _ => *options.classes.get_or_insert(0) |= self.kinds.class(word, self.schema)?,
        }
        Some(())
    }

    pub fn fill_coded(
        &mut self,
        slot: &mut OperandSlot,
        (name, ty): (&str, &schema::Type),
        place: &schema::Slot,
        options: &Options,
        mode: usize,
        written: &Name,
    ) -> Option<()> {
        let Some(kind) = &place.holds else {
            return self.report.fail(
                written.span(),
                format!("`{}` has a type, so its format must say what it `holds`", slot.name),
            );
        };
        let side = |decoration, field: &Option<Field>| {
            field
                .clone()
                .filter(|_| {
                    ty.takes.contains(&decoration)
                        && !options.dropped.contains(&decoration)
                        && slot.access == Access::Read
                })
                .unwrap_or_default()
        };
        (slot.neg, slot.abs, slot.sext) = (
            side(Decoration::Neg, &place.neg),
            side(Decoration::Abs, &place.abs),
            side(Decoration::Sext, &place.sext),
        );
        slot.half = place.half.clone().filter(|_| ty.half).unwrap_or_default();
        slot.folds_sign = place.folds_sign == Some(true)
            && ty.takes.contains(&Decoration::Neg)
            && options.dropped.is_empty();

        let in_mode = self.schema.modes.get(mode).and_then(|mode| ty.in_mode.get(mode));
        let excluded = options.excluded
            | self.kinds.classes(
                place.without.as_deref().unwrap_or_default(),
                self.schema,
                self.report,
            );
        let narrowing = Narrowing {
            kind: kind.to_string(),
            ty: name.into(),
            registers: in_mode.copied().or(ty.registers).unwrap_or(1),
            classes: options.classes.unwrap_or(u32::MAX) & !excluded,
            step: place.step.unwrap_or(1).max(1),
            splits_halves: ty.half && place.half.is_none(),
            is_aligned: options.is_aligned,
        };
        let entries = self.kinds.find(kind, self.schema, self.report)?;
        let codes = self
            .codes
            .entry(narrowing)
            .or_insert_with_key(|it| Shared::new(it.apply(entries, ty, self.schema)));
        slot.kind = Kind::Coded { codes: codes.clone() };
        Some(())
    }

    pub fn check_fit(&mut self, slot: &OperandSlot, written: &Name) -> Option<()> {
        let (name, width) = (&slot.name, slot.field.width());
        let highest =
            slot.codes().map(|codes| codes.choices.iter().map(|choice| choice.last).max());
        let fault = match (&slot.kind, highest, slot.presence) {
            (_, Some(None), _) => format!("nothing is left that `{name}` can be"),
            (_, Some(Some(code)), _) if !slot.field.holds(code.into()) => {
                format!("code {code} does not fit in the {width} bits of `{name}`")
            }
            (Kind::Coded { codes }, ..) if codes.choices.len() >= u8::MAX.into() => {
                format!("`{name}` has too many choices")
            }
            (Kind::Layout { layout }, ..) if layout.bits < width => {
                format!("the layout `{}` has fewer than the {width} bits of `{name}`", layout.name)
            }
            (.., Presence::Optional { code }) if !slot.field.holds(code) => {
                format!("the default {code} does not fit in the {width} bits of `{name}`")
            }

            _ => return Some(()),
        };
        self.report.fail(written.span(), fault)
    }

    pub fn number(&mut self, name: &str, written: &schema::Number) -> Shared<Number> {
        let number = self.numbers.entry(name.into()).or_insert_with(|| {
            let otherwise = if written.hex { (0, -1) } else { (i64::MIN + 1, i64::MAX) };
            let decimal = written.decimal.as_ref().and_then(Values::range).unwrap_or(otherwise);
            // Taking either sign, it prints a negative number only where it is asked to.
            let is_unsigned =
                written.decimal.is_none() && matches!(written.sign, super::model::Sign::Either);
            Shared::new(Number {
                sign: written.sign,
                scale: written.scale.unwrap_or(1).max(1),
                max: written.max,
                decimal: if is_unsigned { (0, decimal.1) } else { decimal },
                branch: written
                    .branch
                    .as_ref()
                    .map(|it| Branch { from: it.from, unit: it.unit.unwrap_or(1).max(1) }),
            })
        });
        number.clone()
    }

    fn selection(
        &mut self,
        format: &Format,
        selection: &Selection,
        access: Access,
        call: &Name,
        mode: usize,
    ) -> Option<Kind> {
        let fields: Option<Vec<_>> =
            selection.by.iter().rev().map(|name| format.find_field(name, self.report)).collect();
        let field = Field { runs: fields?.into_iter().flat_map(|field| field.runs).collect() };
        let mut cases = Vec::<(Condition, Shared<OperandSlot>)>::new();
        for (values, written) in &selection.cases {
            let taken = cases.iter().flat_map(|(when, _)| when.values.iter().copied());
            let ranges = match values.get_ref().as_str() {
                "else" => Some(complement(taken.collect(), ones(field.width()) as u64)),
                text => Values::parse(text).ok().and_then(|it| it.within(&field)).filter(|new| {
                    !taken.into_iter().any(|a| new.iter().any(|b| a.0 <= b.1 && b.0 <= a.1))
                }),
            };
            let Some(ranges) = ranges.filter(|ranges| !ranges.is_empty() && field.runs.len() <= 4)
            else {
                return self.report.fail(
                    values.span(),
                    "a case needs values that its fields can hold and no earlier case has",
                );
            };
            if Spec::parse(written.get_ref()).is_some_and(|spec| {
                spec.words.iter().any(|word| self.schema.selections.get(word).is_some())
            }) {
                return self.report.fail(written.span(), "a case cannot be a selection itself");
            }
            let slot = OperandSlot {
                access,
                ..OperandSlot::clone(&self.operand(format, written, call, mode)?.slot)
            };
            cases.push((Condition { field: field.clone(), values: ranges }, Shared::new(slot)));
        }
        Some(Kind::Selected { cases })
    }
}

/// The values up to `max` that are in none of `ranges`.
fn complement(mut ranges: Vec<(u64, u64)>, max: u64) -> Vec<(u64, u64)> {
    ranges.sort_unstable();
    let starts = [0].into_iter().chain(ranges.iter().map(|&(_, last)| last + 1));
    let ends = ranges.iter().map(|&(first, _)| first).chain([max + 1]);
    starts
        .zip(ends)
        .filter(|(start, end)| start < end)
        .map(|(start, end)| (start, end - 1))
        .collect()
}
