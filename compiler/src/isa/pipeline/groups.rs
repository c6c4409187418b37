//! `[groups]`, and the selectors such as `"valu -matrix, salu"` that pick instructions by them.

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::coverage::Alternative;
use crate::emit::mirror;
use crate::field::Field;
use crate::isa::Resolver;
use crate::isa::model::{Class, Register};
use crate::isa::schema::Assignments;
use crate::isa::values::Values;
use crate::load::Section;
use crate::report::Name;

/// The word that holds of every instruction for the passes and `check --strict`, and else of none.
const STRICT: &str = "strict";

mirror! {
    #[derive(Default)]
    struct Selector { any: Vec<(u128, u128)> }

    #[derive(Default)]
    struct Group {
        is: Selector,
        effect: Option<String>,
        class: Option<Class>,
        counter: Option<String>,
        formats: Vec<String>,
        roles: Vec<String>,
        reads: Vec<Register>,
        writes: Vec<Register>,
        words: Vec<String>,
        when: Vec<FieldTest>,
        in_mode: Option<String>,
        processors: Vec<String>,
    }

    struct FieldTest { name: Option<String>, at: Field, values: Vec<(u64, u64)> }
}

#[derive(Default, Deserialize)]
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

impl Selector {
    pub fn everything() -> Self {
        Self { any: vec![(0, 0)] }
    }
}

/// Numbers the groups as selectors come to use them.
pub struct Groups<'r, 'a> {
    resolver: &'r mut Resolver<'a>,
    written: &'r Section<GroupDef>,
    resolved: IndexMap<String, Group>,
    open: Vec<String>,
    alternatives: Vec<Alternative>,
}

impl<'r, 'a> Groups<'r, 'a> {
    pub(super) fn new(resolver: &'r mut Resolver<'a>, written: &'r Section<GroupDef>) -> Self {
        let (resolved, open, alternatives) = Default::default();
        let mut groups = Self { resolver, written, resolved, open, alternatives };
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
        let schema = self.resolver.schema;
        schema.effects.get(name).is_some() || schema.counters.iter().any(|it| it.get_ref() == name)
    }

    /// The groups by their bits, and every alternative of the selectors that use them.
    pub fn finish(self) -> (Vec<Group>, Vec<Alternative>) {
        (self.resolved.into_values().collect(), self.alternatives)
    }

    pub fn fail<T>(&mut self, at: &Name, message: impl Into<String>) -> Option<T> {
        self.resolver.report.fail(at.span(), message)
    }

    /// With no text, it picks nothing.
    pub fn optional(&mut self, text: Option<&Name>) -> Selector {
        text.map(|text| self.selector(text)).unwrap_or_default()
    }

    /// With no text, it picks every instruction.
    pub fn or_everything(&mut self, text: Option<&Name>) -> Selector {
        text.map_or(Selector::everything(), |text| self.selector(text))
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
        Selector { any: alternatives.collect() }
    }

    pub fn role(&mut self, role: &Name) -> String {
        let mut rows = self.resolver.schema.instructions.values().flat_map(IndexMap::values);
        if !rows.any(|row| row.role.as_ref() == Some(role)) {
            self.fail::<()>(role, format!("no instruction has the role `{role}`"));
        }
        role.to_string()
    }

    pub fn files(&mut self, names: &[Name]) -> Vec<String> {
        for name in names {
            self.resolver.schema.registers.find(name, self.resolver.report);
        }
        names.iter().map(ToString::to_string).collect()
    }

    /// Whether any format has an operand or a modifier of this name.
    pub fn has_field(&self, name: &str) -> bool {
        let mut formats = self.resolver.formats.values();
        formats.any(|it| it.operands.contains_key(name) || it.modifiers.contains_key(name))
    }

    /// Whether some instruction has all the effects among `words`.
    fn has_effects_together(&self, words: &str) -> bool {
        let is_effect = |word: &&str| self.resolver.schema.effects.get(word).is_some();
        let effects = || words.split_whitespace().filter(is_effect);
        let behaviours = self.resolver.behaviours.values();
        let mut all = behaviours.flat_map(|it| it.cases.iter().map(|(_, case)| case).chain([it]));
        effects().nth(1).is_none()
            || all.any(|it| effects().all(|effect| it.effects.iter().any(|it| it == effect)))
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
                    Some(_) => Group { is: Selector::everything(), class, ..Group::default() },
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
        let (schema, text) = (self.resolver.schema, name.to_string());
        let plain = Group { is: Selector::everything(), ..Group::default() };
        let Some(written) = self.written.get(name) else {
            return if schema.effects.get(&text).is_some() {
                Some(Group { effect: Some(text), ..plain })
            } else if schema.counters.contains(name) {
                Some(Group { counter: Some(text), ..plain })
            } else if text == STRICT {
                Some(Group::default())
            } else if self.resolver.report.is_broken(&text) {
                None
            } else {
                self.fail(name, format!("no group, effect or counter is named `{name}`"))
            };
        };
        if self.open.contains(&text) {
            return self.fail(name, format!("`{name}` includes itself"));
        }
        self.open.push(text);
        let is = self.or_everything(written.is.as_ref());
        self.open.pop();
        if is.any.iter().any(|(all, none)| (all | none) & self.strict() != 0) {
            self.fail::<()>(name, format!("a group cannot depend on `{STRICT}`"));
        }
        for format in &written.formats {
            schema.formats.find(format, self.resolver.report);
        }
        for word in &written.words {
            if !self.resolver.kinds.words.iter().any(|(_, printed)| printed == word.get_ref()) {
                self.fail::<()>(word, format!("no operand is printed as `{word}`"));
            }
        }
        Some(Group {
            is,
            formats: written.formats.iter().map(ToString::to_string).collect(),
            roles: written.roles.iter().map(|role| self.role(role)).collect(),
            reads: written.reads.iter().filter_map(|name| self.register(name)).collect(),
            writes: written.writes.iter().filter_map(|name| self.register(name)).collect(),
            words: written.words.iter().map(ToString::to_string).collect(),
            when: written.when.iter().filter_map(|(key, it)| self.field_test(key, it)).collect(),
            in_mode: written.in_mode.as_ref().map(ToString::to_string),
            processors: written.processors.clone(),
            ..plain
        })
    }

    /// A register by its name or as `s102`, or a whole file.
    fn register(&mut self, name: &Name) -> Option<Register> {
        let registers = self.resolver.registers;
        let numbered = registers.prefixes.iter().find_map(|(prefix, file)| {
            let index = name.get_ref().strip_prefix(&prefix.0)?.parse().ok()?;
            (index < file.count).then(|| Register {
                file: file.clone(),
                index,
                count: 1,
                half: None,
            })
        });
        // A count cannot say more than 255, so 0 stands for all.
        let whole = || {
            let file = registers.files.get(name.get_ref())?.clone();
            Some(Register { file, index: 0, count: 0, half: None })
        };
        numbered.or_else(whole).or_else(|| registers.find(name, self.resolver.report))
    }

    fn field_test(&mut self, key: &Name, values: &Values) -> Option<FieldTest> {
        let at = Field::parse(key.get_ref()).ok();
        if at.is_none() && !self.has_field(key.get_ref()) {
            return self.fail(key, format!("no format has an operand or a modifier `{key}`"));
        }
        let widest = Field::parse("63:0").ok()?;
        let values = values.within(at.as_ref().unwrap_or(&widest));
        let values = values.or_else(|| self.fail(key, format!("a value does not fit `{key}`")))?;
        let name = at.is_none().then(|| key.to_string());
        Some(FieldTest { name, at: at.unwrap_or_default(), values })
    }
}
