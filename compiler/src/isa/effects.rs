//! Adds up the effects that a family, a signature and a row name.

use indexmap::IndexMap;
use isaform_core::table::{Behaviour, Class, Occupation, Timing};

use super::Context;
use super::formats::Format;
use super::schema::Effect;
use crate::keep::{Keep, KeepAll, shared};
use crate::report::Name;

/// The most effects that one instruction has, with all that they include.
const MAX_EFFECTS: usize = 256;

/// The behaviours that rows have, by their effects and role.
pub struct Behaviours<'a> {
    cx: Context<'a>,
    known: IndexMap<(Vec<String>, Option<String>), &'static Behaviour>,
}

impl<'a> Behaviours<'a> {
    pub fn new(cx: Context<'a>) -> Self {
        Self { cx, known: IndexMap::new() }
    }

    pub fn get(&self, index: usize) -> &'static Behaviour {
        self.known[index]
    }

    pub fn all(&self) -> &'static [&'static Behaviour] {
        self.known.values().copied().keep_all()
    }

    /// The index of the behaviour of an instruction with these effects, in these formats.
    pub fn resolve(
        &mut self,
        row: &Name,
        names: &[&Name],
        role: Option<&String>,
        formats: &[&Format],
    ) -> Option<usize> {
        let key = (names.iter().map(ToString::to_string).collect::<Vec<_>>(), role.cloned());
        if let Some(index) = self.known.get_index_of(&key) {
            return Some(index);
        }
        let mut effects = Vec::new();
        for name in names {
            self.collect_effects(name, &mut Vec::new(), &mut effects)?;
        }
        let (usual, conditional): (Vec<&Effect>, Vec<&Effect>) =
            effects.into_iter().partition(|effect| effect.when.is_empty());
        if !usual.iter().any(|it| it.timing.is_some()) && !self.cx.schema.timings.entries.is_empty()
        {
            return self
                .cx
                .report
                .fail(row.span(), format!("no effect of `{row}` gives it a timing"));
        }
        let mut behaviour = Behaviour {
            // Nothing is known of what it does, so no pass may take it to be harmless.
            classes: if names.is_empty() { &[Class::SideEffect] } else { &[] },
            reads: &[],
            writes: &[],
            counters: &[],
            effects: &[],
            role: role.map(Keep::keep),
            timing: Timing::UNKNOWN,
            occupation: Occupation::NONE,
            cases: &[],
        };
        for effect in usual {
            self.add_effect(&mut behaviour, effect);
        }
        let mut cases = Vec::new();
        for effect in conditional {
            let mut case = behaviour;
            self.add_effect(&mut case, effect);
            let when = effect.when.iter().map(|(name, values)| {
                let format = formats
                    .iter()
                    .find(|format| format.field(name.get_ref()).is_some())
                    .or(formats.first())?;
                Some((name.keep(), format.condition(name, values, self.cx.report)?.values))
            });
            cases.push((when.collect::<Option<Vec<_>>>()?.keep_all(), shared(case)));
        }
        Some(
            self.known
                .insert_full(key, shared(Behaviour { cases: cases.keep_all(), ..behaviour }))
                .0,
        )
    }

    /// The behaviour of a mnemonic that has rows with both of these.
    pub fn join(&mut self, row: &Name, both: [usize; 2], formats: &[&Format]) -> Option<usize> {
        let [first, second] = both.map(|index| self.known.get_index(index).map(|it| it.0.clone()));
        let ((first, role), (second, other_role)) = (first?, second?);
        // If nothing is known of one, nothing is known of the whole.
        let is_known = !first.is_empty() && !second.is_empty();
        let names = first.iter().chain(&second).filter(|_| is_known).map(|name| row.with(name));
        let names: indexmap::IndexSet<_> = names.collect();
        self.resolve(row, &Vec::from_iter(&names), role.or(other_role).as_ref(), formats)
    }

    fn collect_effects(
        &mut self,
        name: &Name,
        open: &mut Vec<Name>,
        effects: &mut Vec<&'a Effect>,
    ) -> Option<()> {
        let effect = self.cx.schema.effects.find(name, self.cx.report)?;
        self.cx.report.enter(open, name, "includes")?;
        if effects.len() >= MAX_EFFECTS {
            return self
                .cx
                .report
                .fail(name.span(), format!("an instruction has at most {MAX_EFFECTS} effects"));
        }
        for included in &effect.include {
            self.collect_effects(included, open, effects)?;
        }
        open.pop();
        effects.push(effect);
        Some(())
    }

    /// Lists add up, and the last timing wins.
    fn add_effect(&mut self, behaviour: &mut Behaviour, effect: &Effect) {
        fn add<T: PartialEq + Copy>(list: &mut &'static [T], items: impl IntoIterator<Item = T>) {
            for item in items {
                if !list.contains(&item) {
                    *list = list.iter().copied().chain([item]).keep_all();
                }
            }
        }

        let mut named = self.cx.schema.effects.entries.iter();
        let name = named.find(|(_, other)| std::ptr::eq(*other, effect));
        add(&mut behaviour.effects, name.map(|(name, _)| name.keep()));
        add(&mut behaviour.classes, effect.class.iter().copied());
        add(
            &mut behaviour.reads,
            effect.reads.iter().filter_map(|name| self.cx.registers.find(name, self.cx.report)),
        );
        add(
            &mut behaviour.writes,
            effect.writes.iter().filter_map(|name| self.cx.registers.find(name, self.cx.report)),
        );
        let counters = effect.counters.iter().chain(&effect.uncounted);
        for name in counters.filter(|name| !self.cx.schema.counters.contains(name)) {
            self.cx.report.unknown::<()>("counter", name, &self.cx.schema.counters);
        }
        add(&mut behaviour.counters, effect.counters.iter().map(Keep::keep));
        let is_counted = |name: &&str| effect.uncounted.iter().all(|it| it.get_ref() != name);
        behaviour.counters = behaviour.counters.iter().copied().filter(is_counted).keep_all();
        if let Some(timed) = effect.timing.as_ref().and_then(|name| self.cx.timing(name)) {
            (behaviour.timing, behaviour.occupation) = timed;
        }
    }
}
