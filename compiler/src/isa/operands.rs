//! Resolves an operand as a signature writes it, such as `"out vdst: f32"`, in one format.

use std::collections::HashMap;

use isaform_core::table::{
    Access, Codes, Condition, Field, Kind, OperandSlot, Presence, Separator,
};

use super::Context;
use super::codes::Narrowing;
use super::formats::Format;
use super::schema::{self, Decoration, Selection};
use super::values::{Values, parse_integer};
use crate::keep::{Keep, KeepAll, shared};
use crate::report::{Name, suggestion};

/// A resolved operand.
#[derive(Clone)]
pub struct Operand {
    pub slot: &'static OperandSlot,
    /// A second name by which rules know it.
    pub alias: Option<String>,
    pub is_half: bool,
    pub written: Name,
}

/// The parts of `"(out name=alias: word word)"`.
struct Spec<'a> {
    access: Access,
    separator: Separator,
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
        let separator = if enclosed.is_some() { Separator::Parentheses } else { Separator::Comma };
        Some(Self { access, separator, name, alias, words: words.split_whitespace().collect() })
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

/// The words that may follow a type, besides classes and what takes a sign or a value.
const OPTIONS: [&str; 3] = ["unaligned", "implied", "spaced"];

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

/// The operands that signatures have used.
pub struct Operands<'a> {
    pub(super) cx: Context<'a>,
    codes: HashMap<Narrowing, &'static Codes>,
    /// By format, text and mode.
    known: HashMap<(&'static str, String, usize), Operand>,
}

impl<'a> Operands<'a> {
    pub fn new(cx: Context<'a>) -> Self {
        Self { cx, codes: HashMap::new(), known: HashMap::new() }
    }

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
            return self.cx.report.fail(
                call.span(),
                format!("this signature needs a type after its name, for `{written}`"),
            );
        };
        // A fault in an argument belongs to the row that gave it.
        let place_of =
            |word: &str| if arguments.contains(&word) { call.span() } else { written.span() };
        let Some(spec) = Spec::parse(&text) else {
            return self.cx.report.fail(
                written.span(),
                "write an operand as `name: type`, after `out` or `inout` if it is written",
            );
        };
        let schema = self.cx.schema;
        let selection = spec.words.first().and_then(|word| schema.selections.get(word));
        let ty = spec.words.first().and_then(|word| schema.types.get(word));
        // Modes share an operand that is the same in all, and so most of their shapes.
        let key =
            (format.name, text.clone(), ty.filter(|it| !it.in_mode.is_empty()).map_or(0, |_| mode));
        if let Some(operand) = self.known.get(&key).filter(|_| selection.is_none()) {
            return Some(Operand { written: written.clone(), ..operand.clone() });
        }
        let place = format.find_operand(&written.with(spec.name), self.cx.report)?;
        let mut slot =
            plain_slot(spec.name, place.at.unwrap_or_default(), spec.access, spec.separator);
        if place.implied == Some(true) {
            slot.presence = Presence::Implied;
        }
        let Some((&first, rest)) = spec.words.split_first() else {
            return self.cx.report.fail(written.span(), "an operand needs a type after its colon");
        };
        let mut options = Options::default();
        for word in rest {
            if self.apply_word(word, &mut slot, &mut options).is_none() {
                let known = self.cx.kinds.class_names(schema).map(String::as_str).chain(OPTIONS);
                let hint = suggestion(word.trim_start_matches('-'), known);
                return self.cx.report.fail(
                    place_of(word),
                    format!("`{word}` is no class or option of an operand{hint}"),
                );
            }
        }
        if let Some(selection) = selection {
            slot.kind = self.selection(format, selection, spec.access, call, mode)?;
            slot.field = Field::EMPTY;
        } else if let Some(ty) = ty {
            self.fill_coded(&mut slot, (first, ty), place, &options, mode, written)?;
        } else if let Some((name, number)) = schema.numbers.entries.get_key_value(first) {
            slot.kind = Kind::Number { number: self.cx.number(name, number, format, slot.field)? };
        } else if let Some(layout) = self.cx.layouts.get(first) {
            slot.kind = Kind::Layout { layout };
        } else {
            let named = [
                schema.types.entries.keys().collect::<Vec<_>>(),
                schema.numbers.entries.keys().collect(),
                schema.selections.entries.keys().collect(),
            ];
            let known = named
                .into_iter()
                .flatten()
                .map(AsRef::as_ref)
                .chain(self.cx.layouts.names().map(|it| it as &str));
            let name = Name::new(place_of(first), first.into());
            return self.cx.report.unknown("type, number, layout or selection", &name, known);
        }
        self.check_fit(&slot, written)?;
        let operand = Operand {
            slot: shared(slot),
            alias: spec.alias.map(String::from),
            is_half: ty.is_some_and(|ty| ty.half),
            written: written.clone(),
        };
        self.known.insert(key, operand.clone());
        Some(operand)
    }

    fn apply_word(&self, word: &str, slot: &mut OperandSlot, options: &mut Options) -> Option<()> {
        match (word, word.strip_prefix('-'), word.strip_prefix("optional=")) {
            ("unaligned", ..) => options.is_aligned = false,
            ("implied", ..) => slot.presence = Presence::Implied,
            ("spaced", ..) => slot.separator = Separator::Space,
            ("-neg", ..) => options.dropped.push(Decoration::Neg),
            ("-abs", ..) => options.dropped.push(Decoration::Abs),
            ("-sext", ..) => options.dropped.push(Decoration::Sext),
            (_, Some(class), _) => {
                options.excluded |= self.cx.kinds.class(class, self.cx.schema)?
            }
            (_, _, Some(code)) => {
                slot.presence = Presence::Optional { code: parse_integer(code)?.try_into().ok()? }
            }
            _ => *options.classes.get_or_insert(0) |= self.cx.kinds.class(word, self.cx.schema)?,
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
            return self.cx.report.fail(
                written.span(),
                format!("`{}` has a type, so its format must say what it `holds`", slot.name),
            );
        };
        let side = |decoration, field: &Option<Field>| {
            field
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
        slot.half = place.half.filter(|_| ty.half).unwrap_or_default();
        slot.folds_sign = place.folds_sign == Some(true)
            && ty.takes.contains(&Decoration::Neg)
            && options.dropped.is_empty();

        let in_mode = self.cx.schema.modes.get(mode).and_then(|mode| ty.in_mode.get(mode));
        let excluded = options.excluded
            | self.cx.kinds.classes(
                place.without.as_deref().unwrap_or_default(),
                self.cx.schema,
                self.cx.report,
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
        let entries = self.cx.kinds.find(kind, self.cx.schema, self.cx.report)?;
        let codes = self
            .codes
            .entry(narrowing)
            .or_insert_with_key(|it| shared(it.apply(entries, ty, self.cx.schema)));
        slot.kind = Kind::Coded { codes };
        Some(())
    }

    pub fn check_fit(&self, slot: &OperandSlot, written: &Name) -> Option<()> {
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
            _ if [slot.neg, slot.abs, slot.sext].iter().any(|sign| sign.place(0) != 0) => {
                format!("a bit for a sign of `{name}` cannot be inverted")
            }
            (.., Presence::Optional { code }) if !slot.field.holds(code) => {
                format!("the default {code} does not fit in the {width} bits of `{name}`")
            }

            _ => return Some(()),
        };
        self.cx.report.fail(written.span(), fault)
    }

    fn selection(
        &mut self,
        format: &Format,
        selection: &Selection,
        access: Access,
        call: &Name,
        mode: usize,
    ) -> Option<Kind> {
        let field = format.joined_field(&selection.by, self.cx.report)?;
        let mut cases = Vec::<(Condition, &'static OperandSlot)>::new();
        for (values, written) in &selection.cases {
            let taken = cases.iter().flat_map(|(when, _)| when.values.iter().copied());
            let ranges = match values.get_ref().as_str() {
                "else" => Some(complement(taken.collect(), field.max())),
                text => Values::parse(text).ok().and_then(|it| it.within(field)).filter(|new| {
                    !taken.into_iter().any(|a| new.iter().any(|b| a.0 <= b.1 && b.0 <= a.1))
                }),
            };
            let Some(ranges) = ranges.filter(|ranges| !ranges.is_empty()) else {
                return self.cx.report.fail(
                    values.span(),
                    "a case needs values that its fields can hold and no earlier case has",
                );
            };
            if Spec::parse(written.get_ref()).is_some_and(|spec| {
                spec.words.iter().any(|word| self.cx.schema.selections.get(word).is_some())
            }) {
                return self.cx.report.fail(written.span(), "a case cannot be a selection itself");
            }
            let slot = OperandSlot { access, ..*self.operand(format, written, call, mode)?.slot };
            cases.push((Condition { field, values: ranges.keep_all() }, shared(slot)));
        }
        Some(Kind::Selected { cases: cases.keep_all() })
    }
}

/// The values up to `max` that are in none of `ranges`.
fn complement(mut ranges: Vec<(u64, u64)>, max: u64) -> Vec<(u64, u64)> {
    ranges.sort_unstable();
    let starts = [Some(0)].into_iter().chain(ranges.iter().map(|&(_, last)| last.checked_add(1)));
    let ends = ranges.iter().map(|&(first, _)| first.checked_sub(1)).chain([Some(max)]);
    starts
        .zip(ends)
        .filter_map(|(start, end)| start.zip(end))
        .filter(|(start, end)| start <= end)
        .collect()
}

/// A required operand with no decorations, and no kind yet.
pub fn plain_slot(name: &str, field: Field, access: Access, separator: Separator) -> OperandSlot {
    OperandSlot {
        name: name.keep(),
        field,
        kind: Kind::Selected { cases: &[] },
        access,
        separator,
        presence: Presence::Required,
        neg: Field::EMPTY,
        abs: Field::EMPTY,
        sext: Field::EMPTY,
        half: Field::EMPTY,
        folds_sign: false,
    }
}
