//! Finds the selectors that can pick no instruction.

use std::collections::HashSet;

use isaform_core::table::{Access, Behaviour, Group, Meaning, Register, Selector, Shape};

use crate::isa::Context;
use crate::isa::rows::Rows;
use crate::report::Name;

/// What stands between two commas of a selector.
pub struct Alternative {
    pub text: Name,
    pub all: u128,
    pub none: u128,
}

/// One bit for each group.
#[derive(Clone, Copy)]
struct Tests {
    /// Those that do not rule it out.
    fit: u128,
    /// Those whose `reads` and whose `writes` it can meet.
    reads: u128,
    writes: u128,
}

/// The groups that some instructions of one form are in, and those that all of them are in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Membership {
    some: u128,
    all: u128,
}

impl Membership {
    fn can_pick(self, (all, none): (u128, u128)) -> bool {
        all & !self.some == 0 && none & (all | self.all) == 0
    }

    fn must_pick(self, (all, none): (u128, u128)) -> bool {
        all & !self.all == 0 && none & self.some == 0
    }
}

impl Context<'_> {
    /// A test of whether some instruction can pass an alternative. `strict` is the bit of that word.
    pub(super) fn coverage(
        &self,
        rows: &Rows<'_>,
        groups: &[Group],
        strict: u128,
    ) -> impl Fn(&Alternative) -> bool + use<> {
        let memberships = self.memberships(rows, groups, strict);
        move |it| memberships.iter().any(|member| member.can_pick((it.all, it.none)))
    }

    fn memberships(&self, rows: &Rows<'_>, groups: &[Group], strict: u128) -> HashSet<Membership> {
        let here = set_of(groups, |group| self.can_hold(group));
        let shapes = rows.shapes.iter().map(|it| of_shape(groups, it.by_mode[0]));
        let shapes: Vec<_> = shapes.collect();
        let behaviours = rows.behaviours.all().iter().map(|behaviour| {
            let cases = behaviour.cases.iter().map(|(_, case)| case).chain([behaviour]);
            cases.map(|case| of_behaviour(groups, case)).collect::<Vec<_>>()
        });
        let behaviours: Vec<_> = behaviours.collect();
        let forms = rows.rows.iter().flat_map(|row| &row.forms).flat_map(|form| {
            let halves = [form.row].into_iter().chain(form.partner());
            halves.map(|row| (rows.rows[usize::from(row)].behaviour, usize::from(form.shape)))
        });
        let fits = forms.flat_map(|(behaviour, shape)| {
            let shape = shapes[shape];
            behaviours[behaviour].iter().map(move |it| {
                here & it.fit & shape.fit & (it.reads | shape.reads) & (it.writes | shape.writes)
            })
        });
        let fits: HashSet<_> = fits.collect();
        fits.into_iter().map(|fit| membership(groups, fit, strict)).collect()
    }

    /// Whether this folder has the mode and a processor that `group` asks for.
    fn can_hold(&self, group: &Group) -> bool {
        let has_mode = |mode: &&str| self.schema.modes.iter().any(|it| it.get_ref() == mode);
        group.in_mode.as_ref().is_none_or(has_mode)
            && any_or_none(group.processors, |name| self.schema.processors.get(name).is_some())
    }
}

/// `fit` has the groups whose keys other than `is` can hold.
fn membership(groups: &[Group], fit: u128, strict: u128) -> Membership {
    let mut found = Membership { some: strict, all: 0 };
    for (group, bit) in groups.iter().zip(bits()).filter(|(_, bit)| fit & bit != 0) {
        let Selector { any } = &group.is;
        let lists = group.reads.len() + group.writes.len() + group.words.len() + group.when.len();
        let varies = lists + group.processors.len() > 0 || group.in_mode.is_some();
        if !varies && any.iter().any(|&it| found.must_pick(it)) {
            found.all |= bit;
        }
        if any.iter().any(|&it| found.can_pick(it)) {
            found.some |= bit;
        }
    }
    found
}

fn of_behaviour(groups: &[Group], behaviour: &Behaviour) -> Tests {
    let has = |wanted: &Option<&str>, list: &[&str]| wanted.iter().all(|it| list.contains(it));
    let meets = |wanted: &[Register], list: &[Register]| {
        any_or_none(wanted, |wanted| list.iter().any(|it| it.file == wanted.file))
    };
    Tests {
        fit: set_of(groups, |group| {
            has(&group.effect, behaviour.effects)
                && group.class.is_none_or(|class| behaviour.classes.contains(&class))
                && has(&group.counter, behaviour.counters)
                && any_or_none(group.roles, |role| behaviour.role.as_ref() == Some(role))
        }),
        reads: set_of(groups, |group| meets(group.reads, behaviour.reads)),
        writes: set_of(groups, |group| meets(group.writes, behaviour.writes)),
    }
}

fn of_shape(groups: &[Group], shape: &Shape) -> Tests {
    let can_mean = |without: Option<Access>, test: &dyn Fn(&Meaning) -> bool| {
        let slots = shape.slots.iter().filter(|slot| Some(slot.access) != without);
        let mut codes = slots.flat_map(|slot| slot.cases()).filter_map(|slot| slot.codes());
        codes.any(|codes| codes.choices.iter().any(|choice| test(&choice.meaning)))
    };
    let names = |wanted: &[Register], without| {
        let is_wanted = |meaning: &Meaning| match meaning {
            Meaning::Registers { file, .. } => wanted.iter().any(|it| it.file == *file),
            _ => false,
        };
        !wanted.is_empty() && can_mean(without, &is_wanted)
    };
    let has_word = |wanted: &&str| {
        can_mean(None, &|it| matches!(it, Meaning::Word { word } if word == wanted))
    };
    let has_field = |name: &&str| {
        shape.slots.iter().any(|it| it.name == *name)
            || shape.modifiers.iter().any(|it| it.name == *name)
    };
    Tests {
        fit: set_of(groups, |group| {
            any_or_none(group.formats, |name| *name == shape.format.name)
                && group.when.iter().all(|test| test.name.as_ref().is_none_or(has_field))
                && any_or_none(group.words, has_word)
        }),
        // A write to part of a register reads it too.
        reads: set_of(groups, |group| names(group.reads, None)),
        writes: set_of(groups, |group| names(group.writes, Some(Access::Read))),
    }
}

/// How a group's lists work: an empty one tests nothing, and of another any item will do.
fn any_or_none<T>(list: &[T], test: impl Fn(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(test)
}

fn bits() -> impl Iterator<Item = u128> {
    (0..u128::BITS).map(|index| 1 << index)
}

fn set_of(groups: &[Group], test: impl Fn(&Group) -> bool) -> u128 {
    groups.iter().zip(bits()).filter(|(group, _)| test(group)).fold(0, |set, (_, bit)| set | bit)
}
