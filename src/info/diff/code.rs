//! Compares the code of two routines, whatever their addresses and the names of their labels.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::{DiffLine, Hunk, Side};
use crate::high_bits::HighBits;
use crate::info::program::{Goal, Line, Routine};
use crate::info::text::Plain;
use crate::ir::{Inst, align};
use crate::{Encoding, Instruction};

/// How many lines that are the same stand on each side of a change.
const CONTEXT: usize = 3;

/// What must be equal for two lines to be the same.
#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    /// All are alike. They keep the search from pairing lines across a label.
    Label,
    Inst(Encoding, [Option<u8>; HighBits::SLOTS]),
    /// The bytes without the distance, and the goal if that is outside.
    Reference(Vec<u8>, Option<&'a str>),
    Data(&'a str),
    /// An instruction without its label, where the two versions have different encodings.
    Text(String),
}

/// One routine's lines. The default stands for a routine that is missing.
#[derive(Default)]
struct Version<'a> {
    routine: Option<&'a Routine>,
    lines: Vec<(u32, Line<'a>)>,
    /// The offsets of the instructions and data that the other version has too.
    anchors: Vec<u32>,
}

impl<'a> Version<'a> {
    fn new(routine: Option<&'a Routine>) -> Self {
        let lines = routine.into_iter().flat_map(Routine::lines).collect();
        Self { routine, lines, ..Self::default() }
    }

    fn keys(&self, by_text: bool) -> impl Iterator<Item = Key<'a>> {
        self.lines.iter().map(move |&(_, line)| match line {
            Line::Label(_) => Key::Label,
            Line::Data(text) => Key::Data(text),
            Line::Inst(inst) if by_text => Key::Text(
                self.routine.map(|it| it.text(inst, |_| String::new())).unwrap_or_default(),
            ),
            Line::Inst(inst) => match self.goal(inst) {
                None => Key::Inst(inst.instruction().to_bytes(), inst.high_bits()),
                Some(Goal::Within(_)) => Key::Reference(blanked(inst.instruction()), None),
                Some(Goal::Outside(name)) => {
                    Key::Reference(blanked(inst.instruction()), Some(name))
                }
            },
        })
    }

    fn goal(&self, inst: &Inst) -> Option<&'a Goal> {
        Some(&self.routine?.reference(inst)?.goal)
    }

    /// How many anchors come before `offset`. Places of the two versions with one rank correspond.
    fn rank(&self, offset: u32) -> usize {
        self.anchors.partition_point(|&it| it < offset)
    }

    /// The rank of the place in the routine that a line refers to.
    fn rank_of_goal(&self, line: usize) -> Option<usize> {
        let Line::Inst(inst) = self.lines[line].1 else { return None };
        if let Goal::Within(offset) = self.goal(inst)? { Some(self.rank(*offset)) } else { None }
    }

    fn labels(&self) -> impl Iterator<Item = (u32, &'a str)> + use<'a> {
        self.routine.into_iter().flat_map(Routine::labels)
    }

    /// The address of a line, or of the end.
    fn address(&self, line: usize) -> u64 {
        let offset = |it: &Routine| self.lines.get(line).map_or(it.end, |line| line.0);
        self.routine.map_or(0, |it| it.address(offset(it)))
    }
}

/// The bytes of an instruction, with zeros for its literal or its distance.
fn blanked(instruction: &Instruction) -> Vec<u8> {
    let last = instruction.operands().count().saturating_sub(1);
    let branch = instruction.branch_offset().and_then(|_| instruction.with_operand(last, 0).ok());
    let mut bytes = branch.unwrap_or(*instruction).to_bytes().to_vec();
    bytes.truncate(instruction.literal().map_or(bytes.len(), |it| it.offset));
    bytes
}

/// Two routines, with the lines that are the same in both.
pub struct Comparison<'a> {
    old: Version<'a>,
    new: Version<'a>,
    same: Vec<[usize; 2]>,
    /// The first of the new labels at each rank.
    new_labels: HashMap<usize, &'a str>,
    new_names: HashSet<&'a str>,
}

/// One line of the result, by its index in each version, or where it would be there.
#[derive(Clone, Copy)]
struct Row {
    side: Side,
    old: usize,
    new: usize,
}

impl<'a> Comparison<'a> {
    pub fn new(old: Option<&'a Routine>, new: Option<&'a Routine>) -> Self {
        let encodings = |it: &Routine| (it.arch.name(), it.arch.edition());
        let by_text = old.zip(new).is_some_and(|(old, new)| encodings(old) != encodings(new));
        let (mut old, mut new) = (Version::new(old), Version::new(new));
        let mut same = align::common(old.keys(by_text), new.keys(by_text));
        same.retain(|pair| !matches!(old.lines[pair[0]].1, Line::Label(_)));
        (old.anchors, new.anchors) =
            same.iter().map(|&[a, b]| (old.lines[a].0, new.lines[b].0)).unzip();
        // A branch that now goes to another place has changed.
        same.retain(|&[a, b]| old.rank_of_goal(a) == new.rank_of_goal(b));
        let mut new_labels = HashMap::new();
        new.labels()
            .for_each(|(offset, name)| _ = new_labels.entry(new.rank(offset)).or_insert(name));
        let new_names = new.labels().map(|it| it.1).collect();
        Self { old, new, same, new_labels, new_names }
    }

    /// What places of the old and of the new version have in common if they correspond.
    pub fn rank(&self, side: Side, offset: u32) -> usize {
        if side == Side::Old { &self.old } else { &self.new }.rank(offset)
    }

    /// An old place goes by the new version's name for it, so that equal names mean equal places.
    pub fn old_label(&self, offset: u32) -> String {
        if let Some(&name) = self.new_labels.get(&self.old.rank(offset)) {
            return name.into();
        }
        let name = self.old.routine.map(|it| it.label(offset)).unwrap_or_default();
        if self.new_names.contains(&*name) { name + ".old" } else { name }
    }

    /// Every line in turn. Labels are never changes, and only the new ones are shown.
    fn rows(&self) -> Vec<Row> {
        let is_label =
            |version: &Version<'_>, line: usize| matches!(version.lines[line].1, Line::Label(_));
        let ends = [self.old.lines.len(), self.new.lines.len()];
        let (mut rows, mut from) = (Vec::with_capacity(ends[1]), [0, 0]);
        for &[old, new] in self.same.iter().chain([&ends]) {
            // What was removed below a label stays below it.
            let has_head = from[0] < old
                && from[1] < new
                && is_label(&self.old, from[0])
                && is_label(&self.new, from[1]);
            rows.extend(has_head.then_some(Row { side: Side::Both, old: from[0], new: from[1] }));
            from[1] += usize::from(has_head);
            let removed = (from[0]..old).filter(|&it| !is_label(&self.old, it));
            rows.extend(removed.map(|old| Row { side: Side::Old, old, new: from[1] }));
            let side = |line| if is_label(&self.new, line) { Side::Both } else { Side::New };
            rows.extend((from[1]..new).map(|new| Row { side: side(new), old, new }));
            rows.extend((new < ends[1]).then_some(Row { side: Side::Both, old, new }));
            from = [old + 1, new + 1];
        }
        rows
    }

    pub fn hunks(&self) -> Vec<Hunk> {
        let (rows, mut shown) = (self.rows(), Vec::<Range<usize>>::new());
        for (index, _) in rows.iter().enumerate().filter(|(_, row)| row.side != Side::Both) {
            let around = index.saturating_sub(CONTEXT)..rows.len().min(index + 1 + CONTEXT);
            match shown.last_mut().filter(|last| last.end >= around.start) {
                Some(last) => last.end = around.end,
                None => shown.push(around),
            }
        }
        let hunk = |rows: &[Row]| Hunk {
            old_address: self.old.address(rows[0].old),
            new_address: self.new.address(rows[0].new),
            lines: rows
                .iter()
                .map(|&row| DiffLine { side: row.side, text: self.text(row) })
                .collect(),
        };
        shown.into_iter().map(|range| hunk(&rows[range])).collect()
    }

    fn text(&self, Row { side, old, new }: Row) -> String {
        let (version, line) = if side == Side::Old { (&self.old, old) } else { (&self.new, new) };
        match (version.routine, version.lines[line].1) {
            (_, Line::Label(name)) => format!("{}:", Plain(name)),
            (Some(routine), Line::Inst(inst)) if side == Side::Old => {
                routine.text(inst, |it| self.old_label(it))
            }
            (Some(routine), Line::Inst(inst)) => routine.text(inst, |it| routine.label(it)),
            (None, Line::Inst(inst)) => inst.to_string(),
            (_, Line::Data(text)) => text.into(),
        }
    }
}
