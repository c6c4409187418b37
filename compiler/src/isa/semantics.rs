//! `[semantics]`: finds each mnemonic's line, and holds it against the row's operands and effects.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use isaform_core::semantics::{Library, Setting, Type, calls_in};
use isaform_core::table::{
    Binding, FloatType, Function, SemanticLine, Semantics, Specials, Wrapper,
};
use isaform_core::{Arch, Instruction};
use serde::Deserialize;

use super::Context;
use super::rows::Rows;
use crate::folder::Section;
use crate::keep::{Keep, KeepAll};
use crate::report::{Name, Report, Spanned};

/// The most names that one pattern may stand for.
const MAX_NAMES: usize = 4096;

#[derive(Deserialize, Default)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SemanticsDef {
    lanes: Option<Spanned<u8>>,
    register_bits: Option<Spanned<u8>>,
    per_lane: Vec<Name>,
    state: Vec<Name>,
    start: Option<Name>,
    hints: Vec<Name>,
    floats: Section<FloatDef>,
    words: Section<Name>,
    series: Section<Section<Name>>,
    /// By name and parameters, as `name(a, b)`.
    functions: Section<Name>,
    effects: Section<WrapperDef>,
    /// By patterns of mnemonics.
    instructions: Section<Name>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct FloatDef {
    exponent: u8,
    mantissa: u8,
    bias: u8,
    #[serde(default)]
    unsigned: bool,
    #[serde(default)]
    specials: Specials,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct WrapperDef {
    lanes: Option<Name>,
    read: Option<Name>,
    write: Option<Name>,
}

/// The key and the text of each row's line.
pub struct Lines<'a>(Vec<Option<(&'a Name, &'a Name)>>);

impl SemanticsDef {
    pub fn resolve(
        &self,
        cx: Context<'_>,
        rows: &Rows<'_>,
        folder: &str,
    ) -> (Semantics, Lines<'_>) {
        let report = cx.report;
        let one_of = |key: &Option<Spanned<u8>>, choices: &[u8]| match key {
            Some(value) if choices.contains(value.get_ref()) => *value.get_ref(),
            Some(value) => report
                .fail(value.span(), format!("this is one of {choices:?}"))
                .unwrap_or(choices[0]),
            None => choices[0],
        };
        for file in self.per_lane.iter().filter(|it| self.is_own(it, report)) {
            cx.schema.registers.find(file, report);
        }
        let functions =
            self.functions.iter().filter_map(|(head, body)| function(head, body, report));
        let functions = functions.keep_all();
        let text = |text: &Name| self.checked(text, functions, report);
        let members = self.series.values().flat_map(|members| members.values());
        for each in members.chain(self.functions.values()).chain(self.instructions.values()) {
            text(each);
        }
        let wrappers = self.effects.iter().map(|(effect, it)| {
            if self.is_own(effect, report) {
                cx.schema.effects.find(effect, report);
            }
            let [lanes, read, write] =
                [&it.lanes, &it.read, &it.write].map(|it| it.as_ref().map(text));
            Wrapper { effect: effect.keep(), lanes, read, write }
        });
        let modifiers = cx.formats.values().flat_map(|format| format.modifiers.keys());
        let keys = rows
            .shapes
            .iter()
            .flat_map(|it| it.by_mode[0].modifiers)
            .filter_map(|it| it.keys.first());
        let modifiers: IndexSet<&str> = modifiers.map(AsRef::as_ref).chain(keys.copied()).collect();
        let (lines, sources) = self.lines(rows, folder, report);
        let table = Semantics {
            lanes: one_of(&self.lanes, &[1, 32, 64]),
            register_bits: one_of(&self.register_bits, &[32, 64]),
            per_lane: self.per_lane.iter().keep_texts(),
            state: self.state.iter().keep_texts(),
            start: self.start.as_ref().map_or("", text),
            modifiers: modifiers.keep_texts(),
            hints: self.hints.iter().keep_texts(),
            floats: self.floats.iter().filter_map(|(name, it)| it.resolve(name, report)).keep_all(),
            words: self.words.iter().map(|(word, value)| (word.keep(), text(value))).keep_all(),
            functions,
            wrappers: wrappers.keep_all(),
            lines: lines.keep_all(),
        };
        (table, sources)
    }

    /// What a built-in folder says need not fit a folder that extends it. Such an instruction is
    /// refused when it is run.
    fn is_own(&self, name: &Name, report: &Report) -> bool {
        report.files().own_folder_at(name.span().start).is_some()
    }

    /// Checks the syntax of `text`, and that what it calls exists, even where no bits lead.
    fn checked(&self, text: &Name, functions: &[Function], report: &Report) -> &'static str {
        let kept = text.get_ref().trim().keep();
        // A type converts, and a name with a capital holds one.
        let exists = |name: &str| {
            functions.iter().any(|it| it.name == name)
                || self.floats.contains_key(name)
                || name.starts_with(char::is_uppercase)
        };
        match calls_in(kept).map(|calls| calls.into_iter().find(|name| !exists(name))) {
            Ok(Some(name)) => {
                _ = report.unknown::<()>(
                    "function",
                    &text.with(name),
                    functions.iter().map(|it| it.name),
                )
            }
            Ok(None) => {}
            Err(message) => report.error(text.span(), message),
        }
        kept
    }

    /// Of several lines that fit a mnemonic, it has the one with the fewest series.
    fn lines(
        &self,
        rows: &Rows<'_>,
        folder: &str,
        report: &Report,
    ) -> (Vec<Option<SemanticLine>>, Lines<'_>) {
        let by_name: HashMap<&str, usize> =
            rows.rows.iter().map(|row| row.name.as_ref()).zip(0..).collect();
        let mut found: Vec<Vec<(SemanticLine, &Name, &Name)>> = vec![Vec::new(); rows.rows.len()];
        let mut names: Vec<&str> = by_name.keys().copied().collect();
        names.sort_unstable();
        for (key, source) in &self.instructions {
            let (text, mut picks) = (source.get_ref().trim().keep(), false);
            for pattern in key.get_ref().split_whitespace() {
                for (name, members) in
                    self.expand(&key.with(pattern), &names, report).unwrap_or_default()
                {
                    let Some(&row) = by_name.get(&*name) else { continue };
                    found[row].push((
                        SemanticLine { text, members: members.keep_all() },
                        key,
                        source,
                    ));
                    picks = true;
                }
            }
            report.note_selector(key, folder, picks);
        }
        let best = found.into_iter().zip(&rows.rows).map(|(mut lines, row)| {
            lines.sort_by_key(|it| it.0.members.len());
            if let [first, second, ..] = lines[..]
                && first.0.members.len() == second.0.members.len()
                && self.is_own(second.1, report)
            {
                report.error(
                    second.1.span(),
                    format!("`{}` also has the line of `{}`", row.name, first.1),
                );
            }
            lines.first().map(|&(line, key, source)| (line, (key, source))).unzip()
        });
        let (lines, sources) = best.unzip();
        (lines, Lines(sources))
    }

    /// The ways to fill in each `{a,b}` and `{series}` that lead towards one of the sorted `names`.
    fn expand(
        &self,
        pattern: &Name,
        names: &[&str],
        report: &Report,
    ) -> Option<Vec<(String, Vec<Binding>)>> {
        let mut parts = pattern.get_ref().split('{');
        let mut all = vec![(String::from(parts.next()?), Vec::new())];
        for part in parts {
            let Some((inside, after)) = part.split_once('}') else {
                return report
                    .fail(pattern.span(), format!("`{pattern}` has a `{{` that is not closed"));
            };
            let choices: Vec<(&str, Option<&Name>)> = match self.series.get(inside) {
                Some(members) => {
                    members.iter().map(|(word, text)| (word.as_ref(), Some(text))).collect()
                }
                None if inside.contains(',') => {
                    inside.split(',').map(|word| (word, None)).collect()
                }
                None => return report.unknown("series", &pattern.with(inside), self.series.keys()),
            };
            let mut longer = Vec::new();
            for ((start, members), (word, text)) in
                all.iter().flat_map(|it| choices.iter().map(move |choice| (it, choice)))
            {
                let name = [start, *word, after].concat();
                if names
                    .get(names.partition_point(|it| **it < *name))
                    .is_some_and(|it| it.starts_with(&name))
                {
                    let member = text.map(|text| (inside.keep(), text.keep()));
                    longer.push((name, members.iter().copied().chain(member).collect()));
                }
                if longer.len() > MAX_NAMES {
                    return report.fail(
                        pattern.span(),
                        format!("a pattern stands for at most {MAX_NAMES} names"),
                    );
                }
            }
            all = longer;
        }
        Some(all)
    }

    /// Lowers each line for each set of operands that its mnemonics have.
    pub fn check(
        &self,
        Lines(lines): &Lines<'_>,
        arch: &'static Arch,
        report: &Report,
    ) -> Option<()> {
        let library = Library::new(arch).ok()?;
        let mut seen = HashSet::new();
        for index in 0..arch.forms.len() as u16 {
            let (form, shape) = arch.form(index);
            let rows = || [form.row].into_iter().chain(form.partner());
            let Some(sources) =
                rows().map(|row| lines[usize::from(row)]).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            let (own, others) = shape.slots.split_at(match form.partner() {
                Some(_) => shape.own_operands.into(),
                None => shape.slots.len(),
            });
            let names =
                [own, others].map(|slots| slots.iter().map(|it| it.name).collect::<Vec<_>>());
            let new = rows().zip(names).filter(|key| seen.insert(key.clone())).count();
            let &(key, _) = sources.last()?;
            if new != 0
                && self.is_own(key, report)
                && let Some(instruction) = example(arch, index)
                && let Err(message) = library.lower(&instruction, Setting::default())
            {
                report.error(key.span(), format!("for `{instruction}`: {message}"));
            }
        }
        Some(())
    }
}

/// An instruction of a form, with the first choice for each operand and no modifiers.
fn example(arch: &'static Arch, index: u16) -> Option<Instruction> {
    let (form, shape) = arch.form(index);
    let bits = shape.slots.iter().fold(form.bits, |bits, slot| {
        let codes = slot.codes().filter(|codes| codes.choice(slot.field.get(bits)).is_none());
        let first = codes.and_then(|codes| codes.choices.first());
        first.map_or(bits, |choice| slot.field.set(bits, choice.first.into()))
    });
    arch.decode(&Instruction::padded(bits)).ok().filter(|it| it.form_index() == index)
}

fn function(head: &Name, body: &Name, report: &Report) -> Option<Function> {
    let (name, rest) = head.get_ref().split_once('(').unwrap_or((head.get_ref(), ")"));
    let Some(parameters) = rest.strip_suffix(')') else {
        return report.fail(head.span(), "a function's key is `name`, or `name(a, b)`");
    };
    let parameters = parameters.split(',').map(str::trim).filter(|it| !it.is_empty());
    Some(Function {
        name: name.keep(),
        parameters: parameters.keep_texts(),
        body: body.get_ref().trim().keep(),
    })
}

impl FloatDef {
    fn resolve(&self, name: &Name, report: &Report) -> Option<(&'static str, FloatType)> {
        let &Self { exponent, mantissa, bias, unsigned, specials } = self;
        if !(1..=8).contains(&exponent)
            || !(1..=23).contains(&mantissa)
            || Type::named(name.get_ref()).is_some()
        {
            let message = "a float has a new name, 1 to 8 bits of exponent and 1 to 23 of mantissa";
            return report.fail(name.span(), message);
        }
        Some((
            name.keep(),
            FloatType { exponent, mantissa, bias: bias.into(), is_signed: !unsigned, specials },
        ))
    }
}
