//! Which of the definitions' groups an instruction is in.

use alloc::vec::Vec;
use core::ptr;

use hashbrown::HashMap;

use crate::ir::{Inst, Use};
use crate::table::{Behaviour, Field, FieldTest, Group};
use crate::{Instruction, Register, Value};

/// Finds groups, and remembers what an instruction's form alone decides.
pub struct Classifier {
    groups: &'static [Group],
    forms: HashMap<(u16, [usize; 2]), Form>,
}

#[derive(Default)]
struct Form {
    /// The groups that every instruction of the form is in.
    certain: u128,
    /// Those that depend on its operands, with the bits of each test in their `when`.
    possible: Vec<(usize, Vec<Field>)>,
}

impl Classifier {
    pub fn new(groups: &'static [Group]) -> Self {
        Self { groups, forms: HashMap::new() }
    }

    /// One bit for each group that `inst` is in.
    pub fn groups_of(&mut self, inst: &Inst) -> u128 {
        inst.groups.get_or_init(|| self.classify(inst))
    }

    fn classify(&mut self, inst: &Inst) -> u128 {
        let instruction = inst.instruction();
        let halves = [instruction.opcode(), instruction.partner().unwrap_or(instruction.opcode())];
        let behaviours = halves.map(|opcode| instruction.behaviour_of(opcode));
        let key = (instruction.form_index(), behaviours.map(|it| ptr::from_ref(it).addr()));
        let new = || Form::new(self.groups, instruction, behaviours);
        let form = self.forms.entry(key).or_insert_with(new);
        form.possible.iter().fold(form.certain, |found, (index, fields)| {
            let group = &self.groups[*index];
            found | u128::from(group.is.picks(found) && operands_fit(group, fields, inst)) << index
        })
    }
}

impl Form {
    fn new(groups: &[Group], instruction: &Instruction, behaviours: [&Behaviour; 2]) -> Self {
        let (mut form, mut undecided) = (Self::default(), 0);
        for (index, group) in groups.iter().enumerate() {
            let fields = group.when.iter().map(|test| field(test, instruction));
            let Some(fields) = fields.collect::<Option<Vec<_>>>() else { continue };
            let rests_on_operands =
                group.is.any.iter().any(|(all, none)| (all | none) & undecided != 0);
            let fits = behaviours.iter().any(|it| form_fits(group, instruction, it));
            if !fits || !(rests_on_operands || group.is.picks(form.certain)) {
                continue;
            }
            let tests = fields.len() + group.reads.len() + group.writes.len() + group.words.len();
            if tests == 0 && !rests_on_operands {
                form.certain |= 1 << index;
            } else {
                undecided |= 1 << index;
                form.possible.push((index, fields));
            }
        }
        form
    }
}

fn field(test: &FieldTest, instruction: &Instruction) -> Option<Field> {
    let Some(name) = test.name else { return Some(test.at) };
    let shape = instruction.shape();
    let operand = shape.slots.iter().find(|slot| slot.name == name).map(|slot| slot.field);
    operand.or_else(|| shape.modifiers.iter().find(|slot| slot.name == name)?.field())
}

fn form_fits(group: &Group, instruction: &Instruction, behaviour: &Behaviour) -> bool {
    let arch = instruction.arch();
    group.effect.is_none_or(|name| behaviour.effects.contains(&name))
        && group.class.is_none_or(|class| behaviour.classes.contains(&class))
        && group.in_mode.is_none_or(|mode| arch.mode() == Some(mode))
        && (group.processors.is_empty() || group.processors.contains(&arch.name()))
        && group.counter.is_none_or(|name| behaviour.counters.contains(&name))
        && (group.formats.is_empty() || group.formats.contains(&instruction.format()))
        && (group.roles.is_empty() || behaviour.role.is_some_and(|it| group.roles.contains(&it)))
}

fn operands_fit(group: &Group, fields: &[Field], inst: &Inst) -> bool {
    let instruction = inst.instruction();
    let bits = instruction.source(instruction.shape()).bits;
    let holds = |(test, field): (&FieldTest, &Field)| {
        test.values.iter().any(|&(first, last)| (first..=last).contains(&field.get(bits)))
    };
    let touches = |listed: &[Register], how: fn(&Use) -> bool| {
        let is_listed = |used: Register| {
            listed.iter().any(|it| it.file == used.file && (it.count == 0 || it.overlaps(used)))
        };
        listed.is_empty() || inst.uses().iter().any(|it| how(it) && is_listed(it.register))
    };
    let has_word = || {
        // Decoding is slow, and most instructions have nothing but registers.
        let registers = inst.uses().iter().filter(|it| it.operand.is_some()).count();
        let is_listed = |value| matches!(value, Value::Word(word) if group.words.contains(&word));
        registers < instruction.shape().slots.len()
            && instruction.operands().any(|placed| is_listed(placed.operand.value))
    };
    group.when.iter().zip(fields).all(holds)
        && touches(group.reads, Use::is_read)
        && touches(group.writes, Use::is_write)
        && (group.words.is_empty() || has_word())
}
