//! Adds up the effects that a family, a signature and a row name.

use super::Resolver;
use super::formats::Format;
use super::model::{Behaviour, Condition, Timing};
use super::schema::Effect;
use crate::emit::Shared;
use crate::report::Name;

impl<'a> Resolver<'a> {
    /// The index of the behaviour of an instruction with these effects, in these formats.
    pub fn behaviour(
        &mut self,
        row: &Name,
        names: &[&Name],
        role: Option<&String>,
        formats: &[&Format],
    ) -> Option<usize> {
        let key = (names.iter().map(ToString::to_string).collect::<Vec<_>>(), role.cloned());
        if let Some(index) = self.behaviours.get_index_of(&key) {
            return Some(index);
        }
        let mut effects = Vec::new();
        for name in names {
            self.collect_effects(name, &mut Vec::new(), &mut effects)?;
        }
        let (usual, conditional): (Vec<&Effect>, Vec<&Effect>) =
            effects.into_iter().partition(|effect| effect.when.is_empty());
        if !usual.iter().any(|effect| effect.timing.is_some()) {
            return self.report.fail(row.span(), format!("no effect of `{row}` gives it a timing"));
        }
        let mut behaviour = Behaviour { role: role.cloned(), ..Behaviour::default() };
        for effect in usual {
            self.add_effect(&mut behaviour, effect);
        }
        let mut cases = Vec::new();
        for effect in conditional {
            let mut case = behaviour.clone();
            self.add_effect(&mut case, effect);
            let when = effect.when.iter().map(|(name, values)| {
                let format = formats
                    .iter()
                    .find(|format| format.field(name.get_ref()).is_some())
                    .or(formats.first())?;
                Some((name.to_string(), self.condition(format, name, values)?.values))
            });
            cases.push((when.collect::<Option<_>>()?, Shared::new(case)));
        }
        Some(self.behaviours.insert_full(key, Shared::new(Behaviour { cases, ..behaviour })).0)
    }

    /// The results that keep part of their old value in `format`, each with when it does.
    pub fn kept_results(&mut self, format: &Format) -> Vec<(String, Vec<Condition>)> {
        let mut kept = Vec::new();
        for (name, when) in &format.keeps {
            if !self.formats.values().any(|it| it.operands.contains_key(name)) {
                self.report.error(name.span(), format!("no format has an operand `{name}`"));
            }
            let when = when.iter().filter_map(|(name, it)| self.condition(format, name, it));
            kept.push((name.to_string(), when.collect()));
        }
        kept
    }

    fn collect_effects(
        &mut self,
        name: &Name,
        open: &mut Vec<Name>,
        effects: &mut Vec<&'a Effect>,
    ) -> Option<()> {
        if open.contains(name) {
            return self.report.fail(name.span(), format!("`{name}` includes itself"));
        }
        let effect = self.schema.effects.find(name, self.report)?;
        open.push(name.clone());
        for included in &effect.include {
            self.collect_effects(included, open, effects)?;
        }
        open.pop();
        effects.push(effect);
        Some(())
    }

    /// Lists add up, and the last timing wins.
    fn add_effect(&mut self, behaviour: &mut Behaviour, effect: &Effect) {
        fn add<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
            for item in items {
                if !list.contains(&item) {
                    list.push(item);
                }
            }
        }

        let mut named = self.schema.effects.entries.iter();
        let name = named.find(|(_, other)| std::ptr::eq(*other, effect));
        add(&mut behaviour.effects, name.map(|(name, _)| name.to_string()));
        add(&mut behaviour.classes, effect.class.iter().copied());
        add(
            &mut behaviour.reads,
            effect.reads.iter().filter_map(|name| self.registers.find(name, self.report)),
        );
        add(
            &mut behaviour.writes,
            effect.writes.iter().filter_map(|name| self.registers.find(name, self.report)),
        );
        let counters = effect.counters.iter().chain(&effect.uncounted);
        for name in counters.filter(|name| !self.schema.counters.contains(name)) {
            self.report.error(name.span(), format!("no counter is named `{name}`"));
        }
        add(&mut behaviour.counters, effect.counters.iter().map(ToString::to_string));
        behaviour.counters.retain(|name| effect.uncounted.iter().all(|it| it.get_ref() != name));
        if let Some(timing) =
            effect.timing.as_ref().and_then(|name| self.schema.timings.find(name, self.report))
        {
            behaviour.timing = Timing {
                issue: timing.issue,
                latency: timing.latency,
                source: timing.source.clone(),
            };
        }
    }
}
