//! The control-flow graph of a function, and cutting its blocks where control can enter or leave.

use alloc::format;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::cell::LazyCell;
use core::mem;

use hashbrown::{HashMap, HashSet};

use super::{Block, Directive, Function, Inst, Item};
use crate::Class;

/// Which blocks of a function can follow which. Blocks are given by their indices.
///
/// The edges are those that branches and falling through make, and those that blocks declare. A
/// jump through registers can reach the labels whose address its own block takes; failing that,
/// any label whose address the function or its data takes, and the place after any call of its own labels.
#[derive(Debug, Clone)]
pub struct Cfg {
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
    leaves: Vec<bool>,
    order: Vec<usize>,
    roots: Vec<usize>,
}

impl Cfg {
    /// The graph of `function`, whose blocks are cut as [`Function::split_blocks`] leaves them.
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let (successors, leaves) = Edges::new(function).all();
        let mut predecessors = vec![Vec::new(); count];
        for (block, successors) in successors.iter().enumerate() {
            successors.iter().for_each(|&successor| predecessors[successor].push(block));
        }
        let mut graph = Self { successors, predecessors, leaves, order: vec![], roots: vec![] };
        let mut is_seen = vec![false; count];
        for root in 0..count {
            if !is_seen[root] {
                graph.search(root, &mut is_seen);
            }
        }
        graph
    }

    /// Appends to the order all that `root` newly reaches.
    fn search(&mut self, root: usize, is_seen: &mut [bool]) {
        let start = self.order.len();
        let mut stack = vec![(root, self.successors[root].iter())];
        is_seen[root] = true;
        while let Some((block, rest)) = stack.last_mut() {
            // The last successor first, so that the order follows the code where it can.
            match rest.rfind(|&&next| !is_seen[next]) {
                Some(&next) => {
                    is_seen[next] = true;
                    stack.push((next, self.successors[next].iter()));
                }
                None => {
                    self.order.push(*block);
                    stack.pop();
                }
            }
        }
        self.order[start..].reverse();
        self.roots.push(root);
    }

    /// The blocks that can run right after `block`, in ascending order.
    pub fn successors(&self, block: usize) -> &[usize] {
        &self.successors[block]
    }

    /// The blocks that can run right before `block`, in ascending order.
    pub fn predecessors(&self, block: usize) -> &[usize] {
        &self.predecessors[block]
    }

    /// Whether code outside the function can run next, and not as a call: `block` returns, jumps
    /// to a place that is not known, or runs off the function's end.
    pub fn leaves(&self, block: usize) -> bool {
        self.leaves[block]
    }

    /// Every block, in reverse postorder from each of the [`roots`](Self::roots) in turn.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// The first block, and then each that no earlier root reaches.
    pub fn roots(&self) -> &[usize] {
        &self.roots
    }
}

/// What finding the successors of a function's blocks needs.
struct Edges<'a> {
    blocks: &'a [Block],
    by_name: HashMap<&'a str, usize>,
    by_label: HashMap<&'a str, usize>,
}

impl<'a> Edges<'a> {
    fn new(function: &'a Function) -> Self {
        let blocks = || function.blocks.iter().enumerate();
        let by_name = blocks().map(|(index, block)| (&*block.name, index)).collect();
        let by_label =
            blocks().flat_map(|(index, block)| block.labels().map(move |it| (&*it.name, index)));
        Self { blocks: &function.blocks, by_name, by_label: by_label.collect() }
    }

    /// The blocks whose address some instruction of `block` takes.
    fn taken_in(&self, block: &'a Block) -> impl Iterator<Item = usize> {
        let others = block.instructions().filter(|it| it.instruction().branch_offset().is_none());
        let names = others.filter_map(Inst::expression).flat_map(|it| it.sum.added());
        names.filter_map(|name| self.by_label.get(name).copied())
    }

    /// The blocks whose address the function or its data takes.
    fn taken(&self) -> Vec<usize> {
        let mut taken: Vec<_> = self.blocks.iter().flat_map(|it| self.taken_in(it)).collect();
        if self.blocks.iter().flat_map(Block::instructions).any(Inst::is_indirect_jump) {
            let data = self.blocks.iter().flat_map(|it| &it.items).filter_map(Item::directive);
            taken.extend(
                data.flat_map(Directive::names_in_data).filter_map(|it| self.by_label.get(it)),
            );
        }
        taken.sort_unstable();
        taken.dedup();
        taken
    }

    fn all(&self) -> (Vec<Vec<usize>>, Vec<bool>) {
        let last = |index: usize| self.blocks[index].instructions().next_back();
        let taken = LazyCell::new(|| self.taken());
        // Where a branch goes inside the function, and whether it can go nowhere else.
        let targets = |index: usize, branch: &Inst| -> (Vec<usize>, bool) {
            let named: Vec<_> = match branch.instruction().branch_offset() {
                Some(_) => {
                    let label = branch.target().and_then(|it| self.by_label.get(it));
                    return (label.into_iter().copied().collect(), label.is_some());
                }
                None => self.taken_in(&self.blocks[index]).collect(),
            };
            if named.is_empty() { (Vec::clone(&taken), false) } else { (named, true) }
        };
        let indices = 0..self.blocks.len();
        let calls = indices.clone().filter(|&index| {
            last(index).is_some_and(|it| it.is(Class::Call) && !targets(index, it).0.is_empty())
        });
        let return_sites: Vec<_> =
            calls.map(|it| it + 1).filter(|it| indices.contains(it)).collect();
        let edges = |index: usize| {
            let (mut next, mut leaves) = (Vec::new(), false);
            if let Some(branch) = last(index).filter(|inst| inst.is(Class::Branch)) {
                let is_known;
                (next, is_known) = targets(index, branch);
                leaves = !is_known && !branch.is(Class::Call);
                if leaves && branch.instruction().branch_offset().is_none() {
                    next.extend(&return_sites);
                }
            }
            if last(index).is_none_or(Inst::falls_through) {
                let has_next = index + 1 < self.blocks.len();
                next.extend(has_next.then_some(index + 1));
                leaves |= !has_next;
            }
            let declared = self.blocks[index].successors.iter();
            next.extend(declared.filter_map(|name| self.by_name.get(&**name)));
            next.sort_unstable();
            next.dedup();
            (next, leaves)
        };
        indices.clone().map(edges).unzip()
    }
}

impl Function {
    /// Cuts its blocks before each label and after each branch, and lists all their successors.
    ///
    /// Readers do this, and so does the pass manager before each pass.
    pub fn split_blocks(&mut self) {
        let mut names: HashSet<String> = self.blocks.iter().map(|it| it.name.clone()).collect();
        for mut block in mem::take(&mut self.blocks) {
            let cuts = cuts(&block.items);
            let (first, successors) = (self.blocks.len(), mem::take(&mut block.successors));
            let pieces: Vec<_> = cuts.iter().rev().map(|&it| block.items.split_off(it)).collect();
            self.blocks.push(block);
            for items in pieces.into_iter().rev() {
                let mut piece = Block::new("", items);
                let label = piece.labels().next().map(|label| label.name.clone());
                let label = label.filter(|name| super::labels::is_plain(name));
                let numbered = (self.blocks.len()..).map(|number| format!("bb{number}"));
                let name = label.into_iter().chain(numbered).find(|it| names.insert(it.clone()));
                piece.name = name.unwrap_or_default();
                self.blocks.push(piece);
            }
            let pieces = &mut self.blocks[first..];
            let last = pieces.iter().rposition(|piece| piece.instructions().next().is_some());
            pieces[last.unwrap_or(0)].successors = successors;
        }
        let (successors, _) = Edges::new(self).all();
        for (index, successors) in successors.into_iter().enumerate() {
            let names = successors.into_iter().map(|next| self.blocks[next].name.clone());
            self.blocks[index].successors = names.collect();
        }
    }
}

/// The indices of the items that must start a block, other than the first.
fn cuts(items: &[Item]) -> Vec<usize> {
    let (mut cuts, mut last) = (Vec::new(), None::<&Inst>);
    for (index, item) in items.iter().enumerate() {
        let is_cut = last.is_some_and(|last| match item {
            Item::Label(_) => true,
            Item::Comment(_) => false,
            // The padding after a program is one block, however long.
            Item::Inst(inst) if last.is(Class::End) => !inst.is(Class::End),
            _ => last.is(Class::Branch) || last.is(Class::End),
        });
        cuts.extend(is_cut.then_some(index));
        last = item.inst().or(last.filter(|_| !is_cut));
    }
    cuts
}
