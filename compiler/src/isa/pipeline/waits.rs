//! `[waits]`: counters, the instructions that wait for them, and the operations that they count.

use isaform_core::table::{
    Clause, Field, Guarded, Queue, RuleSeverity, WaitCounter, WaitInstruction, WaitMode, Waits,
};
use serde::Deserialize;

use super::groups::Groups;
use crate::folder::Section;
use crate::keep::{Keep, KeepAll};
use crate::report::Name;

/// How many queues, and counters, a set of them holds.
const SET_BITS: usize = u32::BITS as usize;

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct WaitsDef {
    counters: Section<CounterDef>,
    /// By role.
    instructions: Section<InstructionDef>,
    queues: Section<QueueDef>,
    modes: Section<ModeDef>,
    fences: Option<Name>,
    read_only: Option<Name>,
    memories: Section<Name>,
    returns: Option<Name>,
    prefixes: Option<Name>,
    merging: Option<Name>,
    clause: Option<ClauseDef>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct CounterDef {
    bits: u32,
    #[serde(default)]
    orders_memory: bool,
    #[serde(default)]
    severity: RuleSeverity,
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct InstructionDef {
    counts: Section<Field>,
    drains: Section<Field>,
    fill: Section<u64>,
    input_only: bool,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct QueueDef {
    counter: Name,
    in_order: bool,
    of: Option<Name>,
    twice: Option<Name>,
    #[serde(default)]
    guards: GuardsDef,
    #[serde(default)]
    files: Vec<Name>,
    exempt: Option<Name>,
    may_overwrite: Option<Name>,
    drained_by: Option<Name>,
    ordered_by: Option<Name>,
    #[serde(default)]
    disturbed_by: Vec<Name>,
    #[serde(default)]
    before: Vec<Name>,
    #[serde(default)]
    unless: Vec<Name>,
    blocks: Option<Name>,
    tokens: Option<Name>,
    tokens_of: Option<Name>,
    mode: Option<Name>,
    #[serde(default)]
    strict: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum GuardsDef {
    #[default]
    Results,
    Sources,
    /// It stands for two queues, one of each sort.
    Both,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct ModeDef {
    on: Name,
    off: Option<Name>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct ClauseDef {
    role: Name,
    length: Field,
}

impl WaitsDef {
    /// The place of a counter that some instruction can wait for.
    pub fn counter(&self, name: &Name, groups: &mut Groups<'_>) -> u8 {
        let can_wait = self.instructions.values().any(|it| it.counts.contains_key(name));
        if self.counters.contains_key(name) && !can_wait {
            groups.fail::<()>(name, format!("no instruction waits for `{name}`"));
        }
        groups.index(&self.counters, "counter", name)
    }

    pub fn resolve(&self, groups: &mut Groups<'_>) -> Option<Waits> {
        let twins = || self.queues.iter().filter(|(_, it)| it.guards == GuardsDef::Both);
        let extra = self.queues.iter().chain(twins()).nth(SET_BITS).map(|(name, _)| name);
        let extra = extra.or(self.counters.keys().nth(SET_BITS));
        let extra = extra.or(self.memories.keys().nth(SET_BITS));
        if let Some(name) = extra.or(self.modes.keys().nth(u8::BITS as usize)) {
            return groups
                .fail(name, "there can be at most 32 counters, queues or memories, and 8 modes");
        }
        let counters = self.counters.iter().map(|(name, it)| {
            if !(1..u8::BITS).contains(&it.bits) {
                groups.fail::<()>(name, "a counter has 1 to 7 bits");
            }
            let max = !u8::MAX.unbounded_shl(it.bits);
            WaitCounter {
                name: name.keep(),
                max,
                orders_memory: it.orders_memory,
                severity: it.severity,
            }
        });
        let counters = counters.keep_all();
        let instructions =
            self.instructions.iter().map(|(role, it)| self.instruction(role, it, counters, groups));
        let instructions = instructions.keep_all();
        let modes = self.modes.values().map(|mode| WaitMode {
            on: groups.selector(&mode.on),
            off: groups.optional(mode.off.as_ref()),
        });
        let modes = modes.keep_all();
        let mut queues: Vec<_> =
            self.queues.iter().map(|(name, it)| self.queue(name, it, groups)).collect();
        for (name, written) in twins() {
            queues.push(Queue { guards: Guarded::Sources, ..self.queue(name, written, groups) });
        }
        let clause = self.clause.as_ref();
        Some(Waits {
            counters,
            instructions,
            modes,
            queues: queues.keep_all(),
            fences: groups.optional(self.fences.as_ref()),
            read_only: groups.optional(self.read_only.as_ref()),
            memories: self.memories.values().map(|it| groups.selector(it)).keep_all(),
            prefixes: groups.optional(self.prefixes.as_ref()),
            merging: groups.optional(self.merging.as_ref()),
            returns: groups.optional(self.returns.as_ref()),
            clause: clause.map(|it| Clause { role: groups.role(&it.role), length: it.length }),
        })
    }

    fn instruction(
        &self,
        role: &Name,
        written: &InstructionDef,
        counters: &[WaitCounter],
        groups: &mut Groups<'_>,
    ) -> WaitInstruction {
        let counts = written.counts.iter().map(|(name, field)| {
            let counter = self.counter(name, groups);
            if counters.get(usize::from(counter)).is_some_and(|it| !field.holds(it.max.into())) {
                groups.fail::<()>(name, format!("these bits are too few for `{name}`"));
            }
            (counter, *field)
        });
        let counts = counts.keep_all();
        let fill = written.fill.iter().filter_map(|(bits, &value)| {
            let field = bits.get_ref().parse::<Field>().ok().filter(|field| field.holds(value));
            Some((field.or_else(|| groups.fail(bits, "expected bits that hold the value"))?, value))
        });
        let fill = fill.keep_all();
        if !written.drains.is_empty() && !written.input_only {
            groups.fail::<()>(role, "an instruction with `drains` must be `input_only`");
        }
        let drains = written.drains.iter().map(|(name, it)| (self.counter(name, groups), *it));
        let (drains, input_only) = (drains.keep_all(), written.input_only);
        WaitInstruction { role: groups.role(role), counts, drains, fill, input_only }
    }

    fn queue(&self, name: &Name, written: &QueueDef, groups: &mut Groups<'_>) -> Queue {
        if let Some(extra) = written.before.get(Queue::MAX_BEFORE) {
            groups.fail::<()>(
                extra,
                format!("`before` can name at most {} queues", Queue::MAX_BEFORE),
            );
        }
        let [before, disturbed_by, unless] =
            [&written.before, &written.disturbed_by, &written.unless].map(|names| {
                let places = names.iter().map(|name| groups.index(&self.queues, "queue", name));
                places.collect::<Vec<_>>()
            });
        let set = |places: Vec<u8>| places.into_iter().fold(0, |set, queue| set | 1 << queue);
        let mode = written.mode.as_ref().map(|name| groups.index(&self.modes, "mode", name));
        Queue {
            name: name.keep(),
            counter: self.counter(&written.counter, groups),
            of: groups.selector(written.of.as_ref().unwrap_or(&written.counter)),
            twice: groups.optional(written.twice.as_ref()),
            guards: match written.guards {
                GuardsDef::Results | GuardsDef::Both => Guarded::Results,
                GuardsDef::Sources => Guarded::Sources,
            },
            in_order: written.in_order,
            files: groups.files(&written.files),
            exempt: groups.optional(written.exempt.as_ref()),
            may_overwrite: groups.optional(written.may_overwrite.as_ref()),
            drained_by: groups.optional(written.drained_by.as_ref()),
            ordered_by: groups.optional(written.ordered_by.as_ref()),
            disturbed_by: set(disturbed_by),
            before: before.keep_all(),
            unless: set(unless),
            blocks: groups.optional(written.blocks.as_ref()),
            tokens: groups.optional(written.tokens.as_ref()),
            tokens_of: groups.or_everything(written.tokens_of.as_ref()),
            modes: mode.map_or(0, |mode| 1 << mode),
            strict: written.strict,
        }
    }
}
