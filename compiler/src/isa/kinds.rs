//! Operand kinds: what each code of a field stands for, before a type narrows it.

use indexmap::{IndexMap, IndexSet};
use isaform_core::table::{Register, RegisterFile};

use super::registers::Registers;
use super::schema::{self, Schema};
use crate::keep::Keep;
use crate::report::{Name, Report, Span, Spanned};

/// The codes `first` to `last` of a kind.
#[derive(Debug, Clone)]
pub struct Entry {
    pub first: u16,
    pub last: u16,
    /// One bit.
    pub class: u32,
    pub stands_for: StandsFor,
    /// The most registers that an operand with these codes may have.
    pub widest: u8,
    span: Span,
}

#[derive(Debug, Clone)]
pub enum StandsFor {
    Registers { file: &'static RegisterFile, start: u16 },
    Integers { start: i64, step: i64 },
    Float(f64),
    Literal { size: u8 },
    Word(&'static str),
}

#[derive(Default)]
pub struct Kinds {
    entries: IndexMap<String, Vec<Entry>>,
    classes: IndexSet<String>,
    /// Each way to write a word, and the way it is printed.
    pub words: IndexMap<String, String>,
    /// Where each word is first written.
    pub word_spans: IndexMap<String, Span>,
    /// The register that a word's value comes from, by its printed spelling.
    pub reads: IndexMap<String, Register>,
}

impl Kinds {
    pub fn resolve(schema: &Schema, registers: &Registers, report: &Report) -> Self {
        let mut kinds = Self::default();
        for name in schema.operands.entries.keys() {
            kinds.resolve_kind(name, schema, registers, &mut Vec::new(), report);
        }
        kinds
    }

    pub fn find(&self, name: &Name, schema: &Schema, report: &Report) -> Option<&[Entry]> {
        schema.operands.find(name, report)?;
        self.entries.get(name.get_ref()).map(Vec::as_slice)
    }

    /// The mask of a class, or of a group of classes.
    pub fn class(&self, name: &str, schema: &Schema) -> Option<u32> {
        let own = |name: &str| {
            self.classes.get_index_of(name).map(|index| 1u32.unbounded_shl(index as u32))
        };
        match schema.classes.get(name) {
            Some(group) => {
                group.iter().try_fold(0, |mask, member| Some(mask | own(member.get_ref())?))
            }
            None => own(name),
        }
    }

    pub fn class_names<'a>(&'a self, schema: &'a Schema) -> impl Iterator<Item = &'a String> {
        self.classes.iter().chain(schema.classes.entries.keys().map(Name::get_ref))
    }

    pub fn classes(&self, names: &[Name], schema: &Schema, report: &Report) -> u32 {
        let mask = |name: &Name| {
            self.class(name.get_ref(), schema)
                .or_else(|| report.unknown("class", name, self.class_names(schema)))
        };
        names.iter().filter_map(mask).fold(0, |all, mask| all | mask)
    }

    fn resolve_kind(
        &mut self,
        name: &Name,
        schema: &Schema,
        registers: &Registers,
        open: &mut Vec<Name>,
        report: &Report,
    ) -> Option<Vec<Entry>> {
        if let Some(entries) = self.entries.get(name.get_ref()) {
            return Some(entries.clone());
        }
        let kind = schema.operands.find(name, report)?;
        report.enter(open, name, "includes")?;
        let mut entries = Vec::<Entry>::new();
        for choice in &kind.choices {
            let new = match &choice.get_ref().include {
                Some(other) => self
                    .resolve_kind(other, schema, registers, open, report)
                    .and_then(|it| moved(it, choice, report)),
                None => self.entries_of(choice, schema, registers, report),
            };
            for entry in new.into_iter().flatten() {
                match entries.iter().find_map(|old| clash(old, &entry)) {
                    Some(clash) => report.error(entry.span, clash),
                    None => entries.push(entry),
                }
            }
        }
        open.pop();
        self.entries.insert(name.to_string(), entries.clone());
        Some(entries)
    }

    fn entries_of(
        &mut self,
        written: &Spanned<schema::Choice>,
        schema: &Schema,
        registers: &Registers,
        report: &Report,
    ) -> Option<Vec<Entry>> {
        let (choice, span) = (written.get_ref(), written.span());
        let codes = choice.codes.range().and_then(|(first, last)| {
            Some((u16::try_from(first).ok()?, u16::try_from(last).ok()?))
        });
        let Some((first, last)) = codes.filter(|&(first, last)| first <= last && last < MAX_CODES)
        else {
            return report
                .fail(span, format!("`codes` must be one rising range below {MAX_CODES}"));
        };
        let count = usize::from(last - first) + 1;
        let given = [
            choice.register.is_some(),
            choice.integer.is_some(),
            !choice.floats.is_empty(),
            choice.literal.is_some(),
            choice.word.is_some() || !choice.words.is_empty(),
        ];
        if given.iter().filter(|&&given| given).count() != 1 {
            return report.fail(span, "a choice has one of `register`, `integer`, `floats`, `literal`, `word`, `words` and `include`");
        }
        if let Some(name) = choice.reads.as_ref().filter(|_| !given[4]) {
            return report.fail(name.span(), "only a choice of words has `reads`");
        }
        // Either one meaning for the whole range, or one for each code.
        let (class, values, meanings) = if let Some(name) = &choice.register {
            schema.registers.find(name, report)?;
            let file = *registers.files.get(name.get_ref())?;
            let available = usize::from(file.count.saturating_sub(choice.from));
            (
                name.to_string(),
                available.min(count),
                vec![StandsFor::Registers { file, start: choice.from }],
            )
        } else if let Some((start, end)) = choice.integer.as_ref().and_then(|values| values.range())
        {
            let step = if end < start { -1 } else { 1 };
            (
                "integer".into(),
                (start.abs_diff(end) as usize).saturating_add(1),
                vec![StandsFor::Integers { start, step }],
            )
        } else if let Some(bits) = choice.literal {
            if ![8, 16, 32, 64].contains(&bits) {
                return report.fail(span, "a literal has 8, 16, 32 or 64 bits");
            }
            (format!("literal{bits}"), 1, vec![StandsFor::Literal { size: bits / 8 }])
        } else if let Some(word) = choice.word.as_ref().or(choice.words.first()) {
            let words: Vec<_> = match word.contains("{}") {
                true => (0..count)
                    .map(|index| {
                        word.replace("{}", &(index + usize::from(choice.from)).to_string())
                    })
                    .collect(),
                false => choice.word.iter().chain(&choice.words).cloned().collect(),
            };
            for word in &words {
                self.word_spans.entry(word.clone()).or_insert(span.clone());
            }
            let aliases = choice.aliases.iter().map(|alias| (alias.clone(), word.clone()));
            self.words.extend(words.iter().map(|word| (word.clone(), word.clone())).chain(aliases));
            if let Some(register) = choice.reads.as_ref().and_then(|it| registers.find(it, report))
            {
                self.reads.extend(words.iter().map(|word| (word.clone(), register)));
            }
            (
                word.replace("{}", ""),
                words.len(),
                words.iter().map(|word| StandsFor::Word(word.keep())).collect(),
            )
        } else {
            (
                "float".into(),
                choice.floats.len(),
                choice.floats.iter().copied().map(StandsFor::Float).collect(),
            )
        };
        if choice.floats.iter().any(|float| !float.is_finite()) {
            return report.fail(span, "a float must be finite, as no text stands for another");
        }
        if values != count {
            return report.fail(
                span,
                format!("{count} codes for {values} values: each value needs exactly one code"),
            );
        }
        let (index, _) = self.classes.insert_full(choice.class.clone().unwrap_or(class));
        let Some(class) = 1u32.checked_shl(index as u32) else {
            return report.fail(
                span,
                "an architecture has at most 32 classes; let some words share a `class`",
            );
        };
        let each = if meanings.len() == 1 { last - first } else { 0 };
        let entry = |(first, stands_for)| Entry {
            first,
            last: first + each,
            class,
            stands_for,
            widest: choice.widest.unwrap_or(u8::MAX),
            span: span.clone(),
        };
        Some((first..).zip(meanings).map(entry).collect())
    }
}

/// Each code has a byte in a dense table.
const MAX_CODES: u16 = 4096;

/// The entries of an included kind, moved up so that its code 0 is the including choice's `codes`.
fn moved(
    entries: Vec<Entry>,
    choice: &Spanned<schema::Choice>,
    report: &Report,
) -> Option<Vec<Entry>> {
    let offset = choice.get_ref().codes.0.first().map_or(Ok(0), |&(first, _)| u16::try_from(first));
    let highest = entries.iter().map(|entry| entry.last).max().unwrap_or(0);
    let Some(offset) = offset.ok().filter(|&offset| offset < MAX_CODES - highest) else {
        return report.fail(choice.span(), format!("`codes` must be below {MAX_CODES}"));
    };
    let entry = |entry: Entry| Entry {
        first: entry.first + offset,
        last: entry.last + offset,
        span: choice.span(),
        ..entry
    };
    Some(entries.into_iter().map(entry).collect())
}

/// Why two entries cannot be in one kind, if they cannot.
fn clash(old: &Entry, new: &Entry) -> Option<String> {
    if old.first <= new.last && new.first <= old.last {
        return Some(format!("code {} has two meanings", old.first.max(new.first)));
    }
    let values = |entry: &Entry, start: i64, step: i64| {
        let end = start + step * i64::from(entry.last - entry.first);
        (start.min(end), start.max(end))
    };
    let meet = |a: (i64, i64), b: (i64, i64)| a.0 <= b.1 && b.0 <= a.1;
    let is_same = match (&old.stands_for, &new.stands_for) {
        (
            StandsFor::Registers { file: a, start: x },
            StandsFor::Registers { file: b, start: y },
        ) => a == b && meet(values(old, (*x).into(), 1), values(new, (*y).into(), 1)),
        (
            &StandsFor::Integers { start: a, step: x },
            &StandsFor::Integers { start: b, step: y },
        ) => meet(values(old, a, x), values(new, b, y)),
        (StandsFor::Float(a), StandsFor::Float(b)) => a == b,
        (StandsFor::Literal { size: a }, StandsFor::Literal { size: b }) => a == b,
        (StandsFor::Word(a), StandsFor::Word(b)) => a == b,
        _ => false,
    };
    is_same
        .then(|| format!("the codes from {} and from {} are spelt the same", old.first, new.first))
}
