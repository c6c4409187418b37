//! `[aliases]`, which are printed too, and `[pseudos]`, which are only read.

use indexmap::{IndexMap, IndexSet};
use isaform_core::table::{Action, Demand, Given, Reading, Step};

use super::order::ROUNDS;
use super::template::{Filler, HOLE};
use super::{Book, hole_of};
use crate::isa::schema::Expansion;
use crate::isa::values::Values;
use crate::keep::KeepAll;
use crate::report::{Name, suggestion};

/// In a pseudo-instruction, the name of the address after it.
const END: &str = "end";

/// The left side of an alias.
struct Pattern<'a> {
    text: &'a Name,
    phrase: u16,
    holes: &'static [Demand],
    names: IndexMap<String, u8>,
}

impl Book<'_> {
    /// `plain` has the mnemonics that are no phrases.
    pub fn add_aliases(&mut self, plain: &IndexSet<&String>) {
        let (aliases, pseudos) = (&self.cx.schema.aliases.entries, &self.cx.schema.pseudos.entries);
        // One may stand for another that comes later, so all phrases are made first.
        let mut left = |text| {
            let (phrase, holes, names) = self.pattern(text)?;
            let head = self.phrases[usize::from(phrase)].split.head().unwrap_or_default();
            if plain.iter().any(|name| *name == head) {
                let message = format!(
                    "`{head}` has modifiers, a suffix or a list, so no alias can have its name"
                );
                return self.cx.report.fail(text.span(), message);
            }
            Some(Pattern { text, phrase, holes, names })
        };
        let printed: Vec<_> =
            aliases.iter().filter_map(|(text, it)| Some((left(text)?, it))).collect();
        let read: Vec<_> =
            pseudos.iter().filter_map(|(text, it)| Some((left(text)?, it))).collect();
        let all = printed.iter().map(|it| &it.0).chain(read.iter().map(|it| &it.0));
        let all: Vec<_> = all.map(|pattern| (pattern.phrase, pattern.text)).collect();
        for (pattern, meanings) in printed {
            for meaning in meanings.as_slice() {
                self.add_alias(&pattern, &pattern.text.with(meaning));
            }
        }
        for (pattern, expansions) in read {
            for expansion in expansions.as_slice() {
                match expansion {
                    Expansion::Always(is) => {
                        self.add_steps(&pattern, &pattern.text.with(is), &IndexMap::new())
                    }
                    Expansion::Guarded { is, when } => {
                        self.add_steps(&pattern, &pattern.text.with(is), when)
                    }
                };
            }
        }
        if self.cx.report.is_clean() {
            self.refuse_circles(&all);
        }
    }

    /// Reports each of `patterns` that stands only for itself, or for others that do.
    fn refuse_circles(&self, patterns: &[(u16, &Name)]) {
        let mut is_grounded = vec![false; self.phrases.len()];
        for reading in self.readings.iter().cycle().take(ROUNDS * self.readings.len()) {
            is_grounded[usize::from(reading.phrase)] |= match reading.action {
                Action::Form { .. } => true,
                Action::Steps { steps } => {
                    steps.iter().all(|it| is_grounded[usize::from(it.phrase)])
                }
            };
        }
        for (_, text) in patterns.iter().filter(|(phrase, _)| !is_grounded[usize::from(*phrase)]) {
            self.cx.report.error(text.span(), format!("`{text}` never comes to an instruction"));
        }
    }

    fn add_alias(&mut self, pattern: &Pattern<'_>, meaning: &Name) -> Option<()> {
        let reading = self.add_steps(pattern, meaning, &IndexMap::new())?;
        let is_whole =
            |it: &Given| matches!(it, Given::Constant { .. } | Given::Hole { part: None, .. });
        match self.readings[usize::from(reading)].action {
            Action::Steps { steps: [step] } if step.values.iter().all(is_whole) => {
                self.phrases[usize::from(step.phrase)].aliases.push(reading);
                Some(())
            }
            _ => {
                let message =
                    "an alias stands for one instruction with no parts; put this in `[pseudos]`";
                self.cx.report.fail(meaning.span(), message)
            }
        }
    }

    fn add_steps(
        &mut self,
        pattern: &Pattern<'_>,
        meaning: &Name,
        when: &IndexMap<String, Values>,
    ) -> Option<u16> {
        let steps =
            meaning.get_ref().split(';').map(|step| self.step(pattern, &meaning.with(step.trim())));
        let steps = steps.collect::<Option<Vec<_>>>()?.keep_all();
        let guards =
            when.iter().map(|(text, values)| self.guard(pattern, &meaning.with(text), values));
        let guards = guards.collect::<Option<Vec<_>>>()?.keep_all();
        let is_used =
            |&hole: &u8| steps.iter().flat_map(|it| it.values).any(|it| hole_of(it) == Some(hole));
        if let Some((name, _)) = pattern.names.iter().find(|(_, hole)| !is_used(hole)) {
            return self
                .cx
                .report
                .fail(meaning.span(), format!("`{meaning}` does not use `{{{name}}}`"));
        }
        let (phrase, holes, action) = (pattern.phrase, pattern.holes, Action::Steps { steps });
        self.add_reading(pattern.text, Reading { phrase, holes, guards, action })
    }

    fn step(&self, pattern: &Pattern<'_>, text: &Name) -> Option<Step> {
        let split = self.split(text)?;
        let Some(phrase) = self.phrases.get_index_of(&split.tokens) else {
            let alike = self.phrases.values().filter(|it| it.split.head() == split.head());
            let alike: Vec<_> =
                alike.take(4).map(|it| it.split.tokens.join(" ").replace(" ,", ",")).collect();
            let heads = self.phrases.values().filter_map(|it| it.split.head());
            let hint = match &alike[..] {
                [] => suggestion(split.head().unwrap_or_default(), heads),
                _ => format!("; there is `{}`", alike.join("`, `").replace(HOLE, "_")),
            };
            return self
                .cx
                .report
                .fail(text.span(), format!("no instruction is written as `{text}`{hint}"));
        };
        let values = split.fillers.iter().map(|filler| self.given(pattern, filler, text));
        Some(Step { phrase: phrase as u16, values: values.collect::<Option<Vec<_>>>()?.keep_all() })
    }

    fn guard(
        &self,
        pattern: &Pattern<'_>,
        text: &Name,
        values: &Values,
    ) -> Option<(Given, &'static [(i64, i64)])> {
        let split = self.split(text)?;
        match &split.fillers[..] {
            [filler @ Filler::Named { .. }] if split.tokens.len() == 1 => {
                Some((self.given(pattern, filler, text)?, values.0.clone().keep_all()))
            }
            _ => {
                self.cx.report.fail(text.span(), "a key of `when` is a `{name}`, or a part of one")
            }
        }
    }

    fn given(&self, pattern: &Pattern<'_>, filler: &Filler, text: &Name) -> Option<Given> {
        match *filler {
            Filler::Constant(constant) => Some(Given::Constant { constant }),
            Filler::Named { ref name, part } => match pattern.names.get(name) {
                Some(&hole) => Some(Given::Hole { hole, part }),
                None if name == END && part.is_none() => Some(Given::End),
                None => self
                    .cx
                    .report
                    .fail(text.span(), format!("`{}` has no `{{{name}}}`", pattern.text)),
            },
        }
    }
}
