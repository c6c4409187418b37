//! `[groups]`, and the selectors such as `"valu -matrix, salu"` that pick instructions by them.

use indexmap::IndexMap;
use isaform_core::table::{Behaviour, Class, Field, FieldTest, Group, Register, Selector};
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::coverage::Alternative;
use crate::folder::Section;
use crate::isa::Context;
use crate::isa::schema::Assignments;
use crate::isa::values::Values;
use crate::keep::{Keep, KeepAll};
use crate::report::Name;

/// The word that holds of every instruction for the passes and `check --strict`, and else of none.
const STRICT: &str = "strict";

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct GroupDef {
    is: Option<Name>,
    formats: Vec<Name>,
    roles: Vec<Name>,
    reads: Vec<Name>,
    writes: Vec<Name>,
    words: Vec<Name>,
    when: Assignments<Values>,
    in_mode: Option<Name>,
    processors: Vec<String>,
}

/// Numbers the groups as selectors come to use them.
pub struct Groups<'a> {
    cx: Context<'a>,
    behaviours: &'a [&'a Behaviour],
    written: &'a Section<GroupDef>,
    resolved: IndexMap<String, Group>,
    open: Vec<Name>,
    alternatives: Vec<Alternative>,
}

impl<'a> Groups<'a> {
    pub(super) fn new(
        cx: Context<'a>,
        behaviours: &'a [&'a Behaviour],
        written: &'a Section<GroupDef>,
    ) -> Self {
        let (resolved, open, alternatives) = Default::default();
        let groups = Self { cx, behaviours, written, resolved, open, alternatives };
        for name in written.keys() {
            if groups.is_effect_or_counter(name.get_ref()) {
                groups.fail::<()>(name, format!("`{name}` already names an effect or a counter"));
            }
        }
        groups
    }

    /// The bit of the word `strict`, if a selector has used it.
    pub fn strict(&self) -> u128 {
        let is_ours = self.written.get(STRICT).is_none() && !self.is_effect_or_counter(STRICT);
        let index = self.resolved.get_index_of(STRICT).filter(|_| is_ours);
        index.map_or(0, |index| 1u128.unbounded_shl(index as u32))
    }

    fn is_effect_or_counter(&self, name: &str) -> bool {
        let schema = self.cx.schema;
        schema.effects.get(name).is_some() || schema.counters.iter().any(|it| it.get_ref() == name)
    }

    /// The groups by their bits, and every alternative of the selectors that use them.
    pub fn finish(self) -> (&'static [Group], Vec<Alternative>) {
        (self.resolved.into_values().keep_all(), self.alternatives)
    }

    pub fn fail<T>(&self, at: &Name, message: impl Into<String>) -> Option<T> {
        self.cx.report.fail(at.span(), message)
    }

    /// The place of `name` in `section`, which is a table of `what`.
    pub fn index<T>(&self, section: &Section<T>, what: &str, name: &Name) -> u8 {
        let unknown = || self.cx.report.unknown(what, name, section.keys());
        section.get_index_of(name).or_else(unknown).unwrap_or(0) as u8
    }

    /// With no text, it picks nothing.
    pub fn optional(&mut self, text: Option<&Name>) -> Selector {
        text.map(|text| self.selector(text)).unwrap_or_default()
    }

    /// With no text, it picks every instruction.
    pub fn or_everything(&mut self, text: Option<&Name>) -> Selector {
        text.map_or(Selector::EVERYTHING, |text| self.selector(text))
    }

    pub fn selector(&mut self, text: &Name) -> Selector {
        let alternatives = text.get_ref().split(',').map(|alternative| {
            let (mut all, mut none) = (0, 0);
            if alternative.trim().is_empty() {
                self.fail::<()>(text, "expected the name of a group, or `*` for any instruction");
            }
            let by_class = !self.has_effects_together(alternative);
            for word in alternative.split_whitespace().filter(|word| *word != "*") {
                let name = |word: &str| Name::new(text.span(), word.into());
                match word.strip_prefix('-') {
                    Some(word) => none |= self.bit(&name(word), false).unwrap_or(0),
                    None => all |= self.bit(&name(word), by_class).unwrap_or(0),
                }
            }
            let text = Name::new(text.span(), alternative.trim().into());
            self.alternatives.push(Alternative { text, all, none });
            (all, none)
        });
        Selector { any: alternatives.keep_all() }
    }

    pub fn role(&mut self, role: &Name) -> &'static str {
        let mut rows = self.cx.schema.instructions.values().flat_map(IndexMap::values);
        if !rows.any(|row| row.role.as_ref() == Some(role)) {
            self.fail::<()>(role, format!("no instruction has the role `{role}`"));
        }
        role.keep()
    }

    pub fn files(&mut self, names: &[Name]) -> &'static [&'static str] {
        for name in names {
            self.cx.schema.registers.find(name, self.cx.report);
        }
        names.keep_texts()
    }

    /// Whether any format has an operand or a modifier of this name.
    pub fn has_field(&self, name: &str) -> bool {
        let mut formats = self.cx.formats.values();
        formats.any(|it| it.operands.contains_key(name) || it.modifiers.contains_key(name))
    }

    /// Whether some instruction has all the effects among `words`.
    fn has_effects_together(&self, words: &str) -> bool {
        let is_effect = |word: &&str| self.cx.schema.effects.get(word).is_some();
        let effects = || words.split_whitespace().filter(is_effect);
        let behaviours = self.behaviours.iter();
        let mut all = behaviours.flat_map(|it| it.cases.iter().map(|(_, case)| case).chain([it]));
        effects().nth(1).is_none()
            || all.any(|it| effects().all(|effect| it.effects.contains(&effect)))
    }

    /// With `by_class`, a word that also names a class stands for that.
    fn bit(&mut self, name: &Name, by_class: bool) -> Option<u128> {
        let class = Class::deserialize(StrDeserializer::<Error>::new(name.get_ref())).ok();
        let class = class.filter(|_| by_class);
        let key = if class.is_some() { format!("class {name}") } else { name.to_string() };
        let index = match self.resolved.get_index_of(&key) {
            Some(index) => index,
            None => {
                let group = match class {
                    Some(_) => Group { is: Selector::EVERYTHING, class, ..Group::default() },
                    None => self.group(name)?,
                };
                self.resolved.insert_full(key, group).0
            }
        };
        1u128.checked_shl(index as u32).or_else(|| {
            self.fail(name, "selectors can use at most 128 groups, effects and counters")
        })
    }

    fn group(&mut self, name: &Name) -> Option<Group> {
        let (schema, text) = (self.cx.schema, name.to_string());
        let plain = Group { is: Selector::EVERYTHING, ..Group::default() };
        let Some(written) = self.written.get(name) else {
            return if schema.effects.get(&text).is_some() {
                Some(Group { effect: Some(text.keep()), ..plain })
            } else if schema.counters.contains(name) {
                Some(Group { counter: Some(text.keep()), ..plain })
            } else if text == STRICT {
                Some(Group::default())
            } else {
                let known = self
                    .written
                    .keys()
                    .chain(schema.effects.entries.keys())
                    .chain(&schema.counters);
                self.cx.report.unknown("group, effect or counter", name, known)
            };
        };
        self.cx.report.enter(&mut self.open, name, "includes")?;
        let is = self.or_everything(written.is.as_ref());
        self.open.pop();
        if is.any.iter().any(|(all, none)| (all | none) & self.strict() != 0) {
            self.fail::<()>(name, format!("a group cannot depend on `{STRICT}`"));
        }
        for format in &written.formats {
            schema.formats.find(format, self.cx.report);
        }
        for word in &written.words {
            if !self.cx.kinds.words.iter().any(|(_, printed)| printed == word.get_ref()) {
                self.fail::<()>(word, format!("no operand is printed as `{word}`"));
            }
        }
        Some(Group {
            is,
            formats: written.formats.iter().keep_texts(),
            roles: written.roles.iter().map(|role| self.role(role)).keep_all(),
            reads: written.reads.iter().filter_map(|name| self.register(name)).keep_all(),
            writes: written.writes.iter().filter_map(|name| self.register(name)).keep_all(),
            words: written.words.iter().keep_texts(),
            when: written.when.iter().filter_map(|(key, it)| self.field_test(key, it)).keep_all(),
            in_mode: written.in_mode.as_ref().map(Keep::keep),
            processors: written.processors.iter().keep_texts(),
            ..plain
        })
    }

    /// A register by its name or as `s102`, or a whole file.
    fn register(&mut self, name: &Name) -> Option<Register> {
        let registers = self.cx.registers;
        let numbered = registers.prefixes.iter().find_map(|(prefix, file)| {
            let index = name.get_ref().strip_prefix(prefix.as_str())?.parse().ok()?;
            (index < file.count).then_some(Register { file, index, count: 1, half: None })
        });
        // A count cannot say more than 255, so 0 stands for all.
        let whole = || {
            let file = *registers.files.get(name.get_ref())?;
            Some(Register { file, index: 0, count: 0, half: None })
        };
        numbered.or_else(whole).or_else(|| registers.find(name, self.cx.report))
    }

    fn field_test(&mut self, key: &Name, values: &Values) -> Option<FieldTest> {
        let at = key.get_ref().parse::<Field>().ok();
        if at.is_none() && !self.has_field(key.get_ref()) {
            return self.fail(key, format!("no format has an operand or a modifier `{key}`"));
        }
        let values = values.within(at.unwrap_or(Field::new(0, u64::BITS)));
        let values = values.or_else(|| self.fail(key, format!("a value does not fit `{key}`")))?;
        let name = at.is_none().then(|| key.keep());
        Some(FieldTest { name, at: at.unwrap_or_default(), values: values.keep_all() })
    }
}
