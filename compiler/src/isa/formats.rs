//! Formats, with all that they include moved into place.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use isaform_core::table::{CAPACITY, Condition, Field, HEAD_SIZE, Tail};

use super::schema::{self, Assignments, Schema};
use super::values::{BitList, Values, parse_integer};
use crate::keep::{Keep, KeepAll};
use crate::report::{Name, Report, suggestion};

/// The most bits that fields and a literal can reach. Only the tail of a list goes further.
pub const MAX_BITS: u32 = 8 * HEAD_SIZE as u32;

/// Values for some of an encoding's bits.
#[derive(Debug, Clone, Copy, Default)]
pub struct Setting {
    pub mask: u128,
    pub bits: u128,
}

impl Setting {
    /// Lays `other` over this.
    pub fn set(&mut self, other: Self) {
        self.mask |= other.mask;
        self.bits = self.bits & !other.mask | other.bits & other.mask;
    }

    fn moved_by(self, offset: u32) -> Self {
        Self { mask: self.mask.unbounded_shl(offset), bits: self.bits.unbounded_shl(offset) }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Format {
    pub name: &'static str,
    pub bits: u32,
    pub fixed: Setting,
    /// Values that narrow the format further than fixed bits can, by field name.
    pub when: Assignments<Values>,
    pub fill: Setting,
    pub op: Field,
    /// Bits that several operands or modifiers may have in common.
    pub shared: u128,
    pub fields: Assignments<Field>,
    pub operands: Assignments<schema::Slot>,
    pub modifiers: Assignments<schema::Modifier>,
    pub always: IndexSet<Name>,
    pub keeps: Assignments<Assignments<Values>>,
    pub rules: IndexSet<Name>,
}

pub fn resolve(schema: &Schema, report: &Report) -> IndexMap<String, Format> {
    let mut flat = HashMap::new();
    let formats = schema.formats.entries.keys().filter_map(|name| {
        Some((name.to_string(), flatten(name, schema, &mut Vec::new(), &mut flat, report)?))
    });
    formats.collect()
}

/// `flat` has the formats that are done, so that each is worked out once.
fn flatten(
    name: &Name,
    schema: &Schema,
    open: &mut Vec<Name>,
    flat: &mut HashMap<Name, Option<Format>>,
    report: &Report,
) -> Option<Format> {
    let written = schema.formats.find(name, report)?;
    if !flat.contains_key(name) {
        report.enter(open, name, "includes")?;
        let format =
            combine(name, written, report, |part| flatten(part, schema, open, flat, report));
        open.pop();
        flat.insert(name.clone(), format);
    }
    flat[name].clone()
}

/// Lays what is written for the format `name` over what it includes.
fn combine(
    name: &Name,
    written: &schema::Format,
    report: &Report,
    mut included: impl FnMut(&Name) -> Option<Format>,
) -> Option<Format> {
    let mut format = Format { name: name.keep(), ..Format::default() };
    for include in &written.include {
        let (part, offset) = include.get_ref().split_once("<<").unwrap_or((include.get_ref(), "0"));
        let Some(offset) =
            parse_integer(offset).and_then(|it| u32::try_from(it).ok()).filter(|&it| it < MAX_BITS)
        else {
            return report
                .fail(include.span(), "write an included format as `name` or `name << bits`");
        };
        format.add(included(&include.with(part.trim()))?, offset);
    }
    let own = Format {
        bits: written.bits.as_ref().map_or(0, |bits| *bits.get_ref()),
        op: written.op.as_ref().map(|op| *op.get_ref()).unwrap_or_default(),
        shared: written.shared.map_or(0, Field::mask),
        when: written.when.clone(),
        fields: written.fields.clone(),
        operands: written.operands.clone(),
        modifiers: written.modifiers.clone(),
        always: written.always.iter().cloned().collect(),
        keeps: written.keeps.clone(),
        rules: written.rules.iter().cloned().collect(),
        ..Format::default()
    };
    format.add(own, 0);
    let tail = format.operands.values().filter_map(|it| it.tail).max().unwrap_or(0);
    let most = MAX_BITS + if tail == 0 { 0 } else { 8 * size_of::<Tail>() as u32 };
    if format.bits == 0 || format.bits > most || !format.bits.is_multiple_of(8) {
        let span = written.bits.as_ref().map_or(name.span(), crate::report::Spanned::span);
        return report.fail(span, format!("a format has whole bytes, and at most {most} `bits`"));
    }
    if tail != 0 && format.bits < MAX_BITS + 8 * u32::from(tail) {
        let message = format!("a `tail` of {tail} bytes from bit {MAX_BITS} on does not fit");
        return report.fail(name.span(), message);
    }
    let (fixed, fill) =
        (format.setting(&written.fixed, report), format.setting(&written.fill, report));
    format.fixed.set(fixed);
    format.fill.set(fill);
    format.check_fit(written, report).then_some(format)
}

impl Format {
    /// Lays `part` over this format. An operand that both have keeps the keys that `part` lacks.
    fn add(&mut self, part: Self, offset: u32) {
        // A field that is moved too far makes the format too long, which is reported.
        let shift = |field: Field| field.moved_by(offset).unwrap_or_default();
        self.bits = self.bits.max(part.bits + offset);
        self.fixed.set(part.fixed.moved_by(offset));
        self.fill.set(part.fill.moved_by(offset));
        self.shared |= part.shared.unbounded_shl(offset);
        if part.op.width() != 0 {
            self.op = shift(part.op);
        }
        self.fields.extend(part.fields.into_iter().map(|(name, field)| (name, shift(field))));
        for (name, new) in part.operands {
            let old = self.operands.entry(name).or_default();
            let more = new.more.iter().copied().map(shift);
            *old = schema::Slot {
                at: new.at.map(shift).or(old.at.take()),
                holds: new.holds.or(old.holds.take()),
                without: new.without.or(old.without.take()),
                step: new.step.or(old.step),
                neg: new.neg.map(shift).or(old.neg.take()),
                abs: new.abs.map(shift).or(old.abs.take()),
                sext: new.sext.map(shift).or(old.sext.take()),
                half: new.half.map(shift).or(old.half.take()),
                implied: new.implied.or(old.implied),
                folds_sign: new.folds_sign.or(old.folds_sign),
                more: old.more.drain(..).chain(more).take(CAPACITY).collect(),
                tail: new.tail.or(old.tail),
                fewest: new.fewest.or(old.fewest),
                singles: new.singles.or(old.singles),
                padded: new.padded.or(old.padded.take()),
            };
        }
        for (name, new) in part.modifiers {
            let list = new.list.map(|list| BitList(list.0.into_iter().map(shift).collect()));
            self.modifiers.insert(name, schema::Modifier { at: new.at.map(shift), list, ..new });
        }
        self.when.extend(part.when);
        self.always.extend(part.always);
        self.keeps.extend(part.keeps);
        self.rules.extend(part.rules);
    }

    fn check_fit(&self, written: &schema::Format, report: &Report) -> bool {
        let operands = self.operands.iter().flat_map(|(name, it)| {
            [&it.at, &it.neg, &it.abs, &it.sext, &it.half]
                .into_iter()
                .flatten()
                .chain(&it.more)
                .map(move |field| (name.span(), field))
        });
        let modifiers = self.modifiers.iter().flat_map(|(name, it)| {
            it.at
                .iter()
                .chain(it.list.iter().flat_map(|list| &list.0))
                .map(move |field| (name.span(), field))
        });
        let plain = self.fields.iter().map(|(name, field)| (name.span(), field));
        let op = written.op.iter().map(|op| (op.span(), op.get_ref()));
        let mut fits = true;
        for (span, field) in operands
            .chain(modifiers)
            .chain(plain)
            .chain(op)
            .filter(|(_, field)| field.end() > self.bits)
        {
            report.error(
                span,
                format!(
                    "bit {} does not fit in the {} bits of `{}`",
                    field.end() - 1,
                    self.bits,
                    self.name
                ),
            );
            fits = false;
        }
        fits
    }

    pub fn size(&self) -> u8 {
        (self.bits / 8) as u8
    }

    /// The field that `name` stands for: an operand, a modifier, a plain field, or bits.
    pub fn field(&self, name: &str) -> Option<Field> {
        let operand = self.operands.get(name).and_then(|slot| slot.at);
        let modifier = || self.modifiers.get(name)?.at;
        let bits = || name.parse::<Field>().ok().filter(|field| field.end() <= self.bits);
        operand.or_else(modifier).or_else(|| self.fields.get(name).copied()).or_else(bits)
    }

    pub fn find_field(&self, name: &Name, report: &Report) -> Option<Field> {
        self.field(name.get_ref()).or_else(|| {
            let known = self.operands.keys().chain(self.modifiers.keys()).chain(self.fields.keys());
            self.lacks("field", name, known, report)
        })
    }

    pub fn find_operand(&self, name: &Name, report: &Report) -> Option<&schema::Slot> {
        self.operands
            .get(name)
            .or_else(|| self.lacks("operand", name, self.operands.keys(), report))
    }

    /// Reports that it has no `what` called `name`.
    pub fn lacks<'a, T>(
        &self,
        what: &str,
        name: &Name,
        known: impl Iterator<Item = &'a Name>,
        report: &Report,
    ) -> Option<T> {
        let hint = suggestion(name.get_ref(), known.map(AsRef::as_ref));
        report.fail(name.span(), format!("the format `{}` has no {what} `{name}`{hint}", self.name))
    }

    /// The field that has those called `names` side by side, the last in its lowest bits.
    pub fn joined_field(&self, names: &[Name], report: &Report) -> Option<Field> {
        let fields: Option<Vec<_>> =
            names.iter().rev().map(|it| self.find_field(it, report)).collect();
        let message = "together, these have more than 64 bits";
        Field::of_runs(fields?.into_iter().flat_map(Field::runs))
            .or_else(|| report.fail(names.first()?.span(), message))
    }

    pub fn condition(&self, name: &Name, values: &Values, report: &Report) -> Option<Condition> {
        let field = self.find_field(name, report)?;
        let misfit = || report.fail(name.span(), format!("`{name}` cannot hold these values"));
        Some(Condition { field, values: values.within(field).or_else(misfit)?.keep_all() })
    }

    pub fn setting(&self, values: &Assignments<u64>, report: &Report) -> Setting {
        let mut setting = Setting::default();
        for (name, &value) in values {
            match self.find_field(name, report) {
                Some(field) if !field.holds(value) => report
                    .error(name.span(), format!("{value} does not fit in {} bits", field.width())),
                Some(field) => {
                    setting.set(Setting { mask: field.mask(), bits: field.place(value) })
                }
                None => {}
            }
        }
        setting
    }

    /// The bits past its end, where a literal goes.
    pub fn beyond(&self) -> u128 {
        u128::MAX.unbounded_shl(self.bits)
    }
}
