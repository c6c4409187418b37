//! Finds where each distance in the code leads, and writes it in labels, which hold however the
//! code moves.

use alloc::borrow::Cow;
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hashbrown::{HashMap, HashSet};

use super::expression::{Expression, HERE, Shape, Sum, plus};
use super::labels::quoted;
use super::{Inst, Item, Module, Origin};
use crate::asm::{DirectiveKind, StatementSummary};
use crate::expr::Deferred;
use crate::object::Target;
use crate::object::pc_relative::{Finding, Site, Tracker};
use crate::table::RelocationPart;
use crate::{Class, Instruction, Opcode, Value};

/// A place for a label, by the index of an item among all those of the module.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Before(usize),
    After(usize),
}

/// Where a distance leads.
enum Goal {
    Place(Place),
    /// A symbol, and bytes past it that no pass can change.
    Symbol(String, i64),
}

/// An instruction that holds a distance.
pub struct Reference {
    /// Its index among the instructions of the module.
    pub instruction: usize,
    goal: Goal,
    /// For an address, the place that it counts from and the number that holds it.
    counted: Option<(Place, Site)>,
}

/// Each distance whose goal is known, in the order of the code, and the origins of the others.
pub fn find(module: &Module) -> (Vec<Reference>, Vec<Origin>) {
    let layout = Layout::new(module);
    let (mut tracker, mut findings) = (Tracker::default(), Vec::new());
    let mut outcomes = Vec::new();
    for (number, &index) in layout.instructions.iter().enumerate() {
        let Some(inst) = layout.items[index].inst() else { continue };
        tracker.step(layout.starts[index].offset, inst.instruction(), &mut |it| findings.push(it));
        let is_named = inst.target().is_some_and(|name| name != HERE);
        if let Some(distance) = inst.instruction().branch_offset().filter(|_| !is_named) {
            outcomes.push((number, layout.branch(index, distance).map(|goal| (goal, None))));
        }
    }
    tracker.finish(&mut |it| findings.push(it));
    outcomes.extend(findings.into_iter().filter_map(|finding| layout.explain(finding)));
    outcomes.sort_by_key(|(number, _)| *number);
    let (mut references, mut lost) = (Vec::new(), Vec::new());
    for (instruction, outcome) in outcomes {
        // One number cannot serve two reads of the program counter.
        let is_first = references.last().is_none_or(|it: &Reference| it.instruction != instruction);
        match outcome.filter(|_| is_first) {
            Some((goal, counted)) => references.push(Reference { instruction, goal, counted }),
            None => lost.push(layout.items[layout.instructions[instruction]].origin()),
        }
    }
    (references, lost)
}

impl Reference {
    /// The places that need labels.
    pub fn places(&self) -> impl Iterator<Item = Place> + use<> {
        let goal = if let Goal::Place(place) = self.goal { Some(place) } else { None };
        goal.into_iter().chain(self.counted.map(|(anchor, _)| anchor))
    }

    /// Writes the distance in `inst` with the `names` of its places.
    pub fn rewrite(&self, inst: &mut Inst, names: &HashMap<Place, String>) -> Option<()> {
        let (goal, past) = match &self.goal {
            Goal::Place(place) => (&names[place], 0),
            Goal::Symbol(name, past) => (name, *past),
        };
        let Some((anchor, site)) = self.counted else {
            return (past == 0).then(|| inst.set_target(goal));
        };
        let (goal, anchor, rest) =
            (quoted(goal), quoted(&names[&anchor]), past.wrapping_sub(site.added));
        let new =
            Expression::new(match inst.expression().and_then(|it| it.sum.specifier.as_ref()) {
                Some(specifier) => {
                    let rest = plus(rest.wrapping_add(site.literal.offset as i64));
                    format!("{goal}@{specifier}+({HERE}-{anchor}){rest}")
                }
                None if site.part == RelocationPart::High => {
                    format!("({goal}-{anchor}{})>>32", plus(rest))
                }
                None => format!("{goal}-{anchor}{}", plus(rest)),
            });
        match inst.expression().map(|old| &old.sum) {
            Some(old) if (&old.names, old.constant) == (&new.sum.names, new.sum.constant) => {
                return Some(());
            }
            Some(_) => {}
            None => inst.resolve(with_room_for_symbol(inst.instruction(), site)?),
        }
        inst.details_mut().symbol = Some(new);
        Some(())
    }
}

/// The encoding that the assembler gives `instruction` once a symbol stands for the number at `site`.
fn with_room_for_symbol(instruction: &Instruction, site: Site) -> Option<Instruction> {
    let mut statement = instruction.to_statement();
    let is_site = |value: i64| value as u32 == site.literal.value as u32;
    let number = statement
        .operands_mut()
        .find(|it| matches!(it.value, Value::Integer(it) if is_site(it)))?;
    *number = Value::Deferred(Deferred(0)).into();
    Some(statement.encode_deferred().ok()?.0)
}

/// A byte of the code. Only within one run is it known how far apart two are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Position {
    run: usize,
    offset: usize,
}

/// Where each item of a module lies.
struct Layout<'a> {
    items: Vec<&'a Item>,
    starts: Vec<Position>,
    /// The index of each item that is an instruction.
    instructions: Vec<usize>,
    labels: HashMap<&'a str, usize>,
    /// The symbols that directives give values.
    variables: HashSet<Cow<'a, str>>,
    /// The names in expressions that are no branch targets, and in data.
    counted_from: HashSet<&'a str>,
    /// Whether there is any data, or any jump through registers.
    has_use_for_addresses: bool,
}

/// A sum of positions, each with a factor, plus a constant.
#[derive(Default)]
struct Total {
    times_by_run: BTreeMap<usize, i64>,
    bytes: i64,
}

impl Total {
    fn add(&mut self, position: Position, times: i64) {
        *self.times_by_run.entry(position.run).or_default() += times;
        self.times_by_run.retain(|_, times| *times != 0);
        self.bytes = self.bytes.wrapping_add(position.offset as i64 * times);
    }
}

type Outcome = Option<(Goal, Option<(Place, Site)>)>;

impl<'a> Layout<'a> {
    fn new(module: &'a Module) -> Self {
        let items: Vec<_> = module.items().collect();
        let (mut starts, mut instructions, mut next) =
            (Vec::new(), Vec::new(), Position::default());
        let (mut labels, mut variables, mut counted_from) =
            (HashMap::new(), HashSet::new(), HashSet::new());
        let mut section = None;
        for (index, item) in items.iter().enumerate() {
            let own = item.inst().and_then(|inst| Some(inst.origin.address?.section));
            let is_elsewhere =
                own.is_some_and(|own| section.replace(own).is_some_and(|it| it != own));
            next.run +=
                usize::from(is_elsewhere || item.label().is_some_and(|it| it.alignment > 1));
            starts.push(next);
            match item {
                Item::Inst(inst) => {
                    instructions.push(index);
                    let sum =
                        inst.expression().filter(|_| inst.target().is_none()).map(|it| &it.sum);
                    counted_from.extend(sum.iter().flat_map(|it| &it.names).map(|it| &*it.0));
                    next.offset += inst.instruction().len();
                }
                Item::Label(label) => _ = labels.insert(&*label.name, index),
                Item::Directive(directive) => {
                    let assigned = StatementSummary::all(&directive.text);
                    let assigned = assigned.filter(|it| it.kind == DirectiveKind::Assignment);
                    variables.extend(assigned.filter_map(|it| it.name));
                    counted_from.extend(directive.names_in_data());
                    next.offset += directive.size().unwrap_or(0) as usize;
                    next.run += usize::from(directive.size().is_none());
                }
                _ => {}
            }
        }
        let has_use_for_addresses = items.iter().any(|item| match item {
            Item::Inst(it) => it.is(Class::Branch) && it.instruction().branch_offset().is_none(),
            Item::Directive(it) => it.is_loaded_data(),
            _ => false,
        });
        Self { items, starts, instructions, labels, variables, counted_from, has_use_for_addresses }
    }

    /// The instruction at `offset`: its index among instructions, and among items.
    fn instruction_at(&self, offset: usize) -> (usize, usize) {
        let number = self.instructions.partition_point(|&it| self.starts[it].offset < offset);
        (number, self.instructions[number])
    }

    /// The start of the instruction or the data at `position`, or else the end of an instruction.
    fn place_at(&self, position: Position) -> Option<Place> {
        let first = self.starts.partition_point(|it| it.offset < position.offset);
        let mut here =
            (first..self.items.len()).take_while(|&it| self.starts[it].offset == position.offset);
        let is_ours = |index: usize| self.starts[index].run == position.run;
        let start = here.find(|&it| {
            is_ours(it) && (self.items[it].inst().is_some() || self.items[it].is_data())
        });
        start.map(Place::Before).or_else(|| {
            let last = first.checked_sub(1).filter(|&it| is_ours(it))?;
            let end = self.starts[last].offset + self.items[last].inst()?.instruction().len();
            (end == position.offset).then_some(Place::After(last))
        })
    }

    fn branch(&self, index: usize, distance: i64) -> Option<Goal> {
        let mut total = Total::default();
        let Some(Expression { sum, .. }) = self.items[index].inst()?.expression() else {
            total.bytes = distance;
            total.add(self.starts[index], 1);
            return self.goal(total, &Sum::default(), index);
        };
        self.goal(total, sum, index).filter(|_| sum.shape == Shape::Whole)
    }

    /// The instruction that `finding` is about and its new target. `None` if it needs no change.
    fn explain(&self, finding: Finding) -> Option<(usize, Outcome)> {
        match finding {
            Finding::Literal { site, anchor, distance } => {
                let ((number, index), (_, anchor)) =
                    (self.instruction_at(site.instruction), self.instruction_at(anchor.start));
                let is_numeric = self.items[index].inst()?.symbol().is_none();
                // The sign of a distance within the code does not change.
                let is_settled = is_numeric && site.part == RelocationPart::High;
                let counted = Some((Place::After(anchor), site));
                let goal = || self.address(index, anchor, site, distance);
                (!is_settled).then(|| (number, goal().map(|goal| (goal, counted))))
            }
            Finding::Opaque { offset, source, user } => {
                let (number, index) = self.instruction_at(offset);
                // The code counts from a label there, in some way of its own.
                let label = self.items.get(index + 1).and_then(|item| item.label());
                let is_anchored = label.is_some_and(|it| self.counted_from.contains(&*it.name));
                // With no indirect jump and no data, a copy of the counter can only be for a
                // prefetch.
                let is_copy = |it: Opcode| {
                    it.known_role().is_none() && !it.is(Class::Load) && !it.is(Class::Store)
                };
                let is_idle = user.is_some_and(is_copy) && !self.has_use_for_addresses;
                // A prefetch of other bytes changes no result.
                let is_harmless =
                    is_anchored || is_idle || user.unwrap_or(source).is(Class::Prefetch);
                (!is_harmless).then_some((number, None))
            }
            Finding::Unused { .. } => None,
        }
    }

    /// The address that the number at `site` of the item `index` makes, with the item `anchor`.
    fn address(&self, index: usize, anchor: usize, site: Site, distance: i64) -> Option<Goal> {
        let (inst, mut total) = (self.items[index].inst()?, Total::default());
        total.add(self.starts[anchor], 1);
        total.bytes += self.items[anchor].inst()?.instruction().len() as i64;
        let Some(Expression { sum, .. }) = inst.expression() else {
            total.bytes = total.bytes.wrapping_add(distance);
            // A literal of zero is one that a linker has yet to fill in.
            let is_final = site.is_inline() || site.literal.value != 0;
            return self.goal(total, &Sum::default(), index).filter(|_| is_final);
        };
        let (is_relative, is_high) = match &sum.specifier {
            Some(specifier) => {
                let kind = Target::new(inst.arch()).ok()?.relocation(specifier)?;
                (kind.is_relative(), kind.0.part == RelocationPart::High)
            }
            // A symbol that is not part of a difference stands for the distance to it.
            None => {
                (sum.names.iter().map(|it| it.1).sum::<i64>() == 1, sum.shape == Shape::HighHalf)
            }
        };
        if is_relative {
            total.add(Position { offset: site.offset(), ..self.starts[index] }, -1);
        }
        total.bytes = total.bytes.wrapping_add(site.added);
        let is_understood =
            sum.shape != Shape::Other && is_high == (site.part == RelocationPart::High);
        self.goal(total, sum, index).filter(|_| is_understood)
    }

    /// Where `total` and `sum`, which stands in the item `index`, lead together.
    fn goal(&self, mut total: Total, sum: &Sum, index: usize) -> Option<Goal> {
        let symbol = sum.names.iter().position(|(name, times)| *times == 1 && name != HERE);
        for (_, (name, times)) in sum.names.iter().enumerate().filter(|it| Some(it.0) != symbol) {
            let item = if name == HERE { index } else { *self.labels.get(&**name)? };
            total.add(self.starts[item], *times);
        }
        total.bytes = total.bytes.wrapping_add(sum.constant);
        if let Some((name, _)) = symbol.map(|it| &sum.names[it]) {
            let label = self.labels.get(&**name).copied();
            // A variable may be a number, and no address.
            let is_variable = sum.specifier.is_none() && self.variables.contains(&**name);
            if is_variable || !total.times_by_run.is_empty() {
                return None;
            }
            match label.filter(|&label| total.bytes != 0 && !self.is_in_data(label, total.bytes)) {
                Some(label) => total.add(self.starts[label], 1),
                None => return Some(Goal::Symbol(name.clone(), total.bytes)),
            }
        }
        let [(run, 1)] = Vec::from_iter(total.times_by_run)[..] else { return None };
        self.place_at(Position { run, offset: total.bytes.try_into().ok()? }).map(Goal::Place)
    }

    /// Whether data follows the item `label`, and no instruction lies in the `bytes` after it.
    fn is_in_data(&self, label: usize, bytes: i64) -> bool {
        let next = self.instructions.get(self.instructions.partition_point(|&it| it < label));
        let (start, end) = (self.starts[label], next.map(|&it| self.starts[it]));
        bytes > 0
            && end.is_none_or(|end| {
                end.run != start.run || start.offset + (bytes as usize) < end.offset
            })
    }
}
