//! The loops of a function, and how they nest.
//!
//! A depth-first search numbers the blocks. An edge to an ancestor closes a loop, whose body is
//! found by walking back from there. Inner loops come first, and each then counts as one block.

use alloc::vec;
use alloc::vec::Vec;
use core::iter;
use core::ops::{Index, Range};

use crate::Class;
use crate::ir::{Cfg, Function};

/// The loops of a function. Loops and blocks are given by their indices.
///
/// Branches back to one block make one loop. A call counts as going on with the next instruction,
/// and a jump to a place that is not known closes no loop.
///
/// ```
/// use isaform::asm::Assembler;
/// use isaform::ir::{Loops, PassContext};
///
/// let source = "outer: s_nop 0\ninner: s_cbranch_scc0 inner\ns_cbranch_vccz outer\ns_endpgm";
/// let context = PassContext::from_assembly(&Assembler::new(), "kernel.s", source)?;
/// let loops = Loops::new(&context.module().functions[0]);
/// assert_eq!((loops.blocks(0), loops.blocks(1)), (vec![0, 1, 2], vec![1]));
/// assert_eq!(loops[1].parent, Some(0));
/// # Ok::<(), isaform::diagnostics::Diagnostics>(())
/// ```
#[derive(Debug, Clone)]
pub struct Loops {
    loops: Vec<Loop>,
    innermost: Vec<Option<usize>>,
}

/// Blocks that can run again and again.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loop {
    /// The block where each trip starts.
    pub header: usize,
    /// The blocks that go back to the header, in ascending order.
    pub latches: Vec<usize>,
    /// Its blocks that are in no loop inside it, in ascending order.
    pub own_blocks: Vec<usize>,
    /// The loop just around it.
    pub parent: Option<usize>,
    /// The loops inside it, at any depth. They directly follow it.
    pub inner: Range<usize>,
    /// How many loops are around it.
    pub depth: usize,
    /// Whether the header is the only way in, as it is in a compiler's code.
    pub is_natural: bool,
}

impl Loops {
    /// The loops of `function`, whose blocks are cut as [`Function::split_blocks`] leaves them.
    pub fn new(function: &Function) -> Self {
        Self::with_cfg(function, &Cfg::new(function))
    }

    /// As [`Self::new`], for a caller that has the function's graph.
    pub fn with_cfg(function: &Function, cfg: &Cfg) -> Self {
        let successors = |block: usize| {
            let last = function.blocks[block].instructions().next_back();
            let is_followed = |next: &usize| match last {
                Some(last) if last.is(Class::Call) => *next == block + 1,
                Some(last) => !(last.is_indirect_jump() && cfg.leaves(block)),
                None => true,
            };
            cfg.successors(block).iter().copied().filter(is_followed).collect()
        };
        Self::of_graph(&(0..function.blocks.len()).map(successors).collect::<Vec<_>>())
    }

    /// A loop with several ways in can have any of its blocks as its header, and a poor choice
    /// shows one loop as several inside each other. So a few are tried.
    fn of_graph(successors: &[Vec<usize>]) -> Self {
        let first = Self::with_headers(successors, &vec![None; successors.len()]);
        let tangles = first.tangles();
        if tangles.is_empty() {
            return first;
        }
        let with = |headers: &[usize]| {
            let mut chosen = vec![None; successors.len()];
            for (blocks, &header) in tangles.iter().zip(headers) {
                blocks.iter().for_each(|&block| chosen[block] = Some(header));
            }
            Self::with_headers(successors, &chosen)
        };
        // The two ends of the longest branch back, and the block where the search came in.
        let candidates = |blocks: &Vec<usize>| {
            let edges =
                blocks.iter().flat_map(|&from| successors[from].iter().map(move |&to| (from, to)));
            let inside = edges.filter(|(_, to)| blocks.binary_search(to).is_ok());
            let (from, to) =
                inside.max_by_key(|&(from, to)| from.saturating_sub(to)).unwrap_or_default();
            let found = blocks.iter().filter_map(|&it| first.innermost(it)).min();
            [to, found.map_or(to, |it| first[it].header), from]
        };
        let candidates: Vec<_> = tangles.iter().map(candidates).collect();
        let trials =
            [0, 1, 2].map(|trial| with(&Vec::from_iter(candidates.iter().map(|it| it[trial]))));
        let flattest = tangles.iter().zip(&candidates).filter_map(|(blocks, headers)| {
            let depths = |loops: &Self| -> usize {
                blocks.iter().filter_map(|&it| Some(loops[loops.innermost(it)?].depth)).sum()
            };
            headers.iter().zip(&trials).min_by_key(|it| depths(it.1)).map(|it| *it.0)
        });
        with(&Vec::from_iter(flattest))
    }

    /// The blocks of each loop that is not natural, and lies in no other such.
    fn tangles(&self) -> Vec<Vec<usize>> {
        let (mut tangles, mut index) = (Vec::new(), 0);
        while let Some(found) = self.loops.get(index) {
            tangles.extend((!found.is_natural).then(|| self.blocks(index)));
            index = if found.is_natural { index + 1 } else { found.inner.end };
        }
        tangles
    }

    /// `chosen` has, for some blocks, the header that the loop around them is to have.
    fn with_headers(successors: &[Vec<usize>], chosen: &[Option<usize>]) -> Self {
        let Nest { headers, latches, has_side_door } = Nest::new(successors, chosen);
        let (mut outermost, mut children) = (Vec::new(), vec![Vec::new(); successors.len()]);
        for header in (0..successors.len()).rev().filter(|&it| !latches[it].is_empty()) {
            headers[header].map_or(&mut outermost, |it| &mut children[it]).push(header);
        }
        let (mut loops, mut innermost) = (Vec::<Loop>::new(), vec![None; successors.len()]);
        let mut waiting = outermost;
        while let Some(header) = waiting.pop() {
            let (index, parent) = (loops.len(), headers[header].and_then(|it| innermost[it]));
            innermost[header] = Some(index);
            waiting.append(&mut children[header]);
            loops.push(Loop {
                header,
                latches: latches[header].clone(),
                own_blocks: Vec::new(),
                parent,
                inner: index + 1..index + 1,
                depth: parent.map_or(0, |it: usize| loops[it].depth + 1),
                is_natural: !has_side_door[header],
            });
        }
        for index in (0..loops.len()).rev() {
            if let Some(parent) = loops[index].parent {
                loops[parent].inner.end = loops[parent].inner.end.max(loops[index].inner.end);
            }
        }
        for block in 0..successors.len() {
            innermost[block] = innermost[block].or_else(|| innermost[headers[block]?]);
            innermost[block].into_iter().for_each(|it| loops[it].own_blocks.push(block));
        }
        Self { loops, innermost }
    }

    /// Each loop, followed by those inside it. Neighbours are in the order of their headers.
    pub fn all(&self) -> &[Loop] {
        &self.loops
    }

    /// The smallest loop that `block` is in.
    pub fn innermost(&self, block: usize) -> Option<usize> {
        self.innermost[block]
    }

    /// Whether `block` is in the loop `index`, or in one inside it.
    pub fn contains(&self, index: usize, block: usize) -> bool {
        self.innermost[block].is_some_and(|it| (index..self[index].inner.end).contains(&it))
    }

    /// All the blocks of the loop `index`, with those of the loops inside it, in ascending order.
    pub fn blocks(&self, index: usize) -> Vec<usize> {
        let loops = iter::once(index).chain(self[index].inner.clone());
        let mut blocks: Vec<_> = loops.flat_map(|it| &self[it].own_blocks).copied().collect();
        blocks.sort_unstable();
        blocks
    }
}

impl Index<usize> for Loops {
    type Output = Loop;

    fn index(&self, index: usize) -> &Loop {
        &self.loops[index]
    }
}

/// The loops as facts about each block.
struct Nest {
    /// The header of the smallest loop that it is in and does not head.
    headers: Vec<Option<usize>>,
    /// Empty unless it is a header.
    latches: Vec<Vec<usize>>,
    /// Whether its loop can be entered elsewhere too.
    has_side_door: Vec<bool>,
}

impl Nest {
    fn new(successors: &[Vec<usize>], chosen: &[Option<usize>]) -> Self {
        let count = successors.len();
        let Search { order, subtrees, trees } = Search::new(successors, chosen);
        // The edges into each block and, once it is known as a header, into its loop.
        let mut sources = vec![Vec::new(); count];
        for (block, successors) in successors.iter().enumerate() {
            // Code that nothing reaches is no way into a loop.
            let reached = successors.iter().filter(|&&next| trees[next] == trees[block]);
            reached.for_each(|&next| sources[next].push(block));
        }
        let mut nest = Self {
            headers: vec![None; count],
            latches: vec![Vec::new(); count],
            has_side_door: vec![false; count],
        };
        let mut merged: Vec<_> = (0..count).collect();
        for &header in order.iter().rev() {
            let is_below = |block: &usize| subtrees[header].contains(&subtrees[*block].start);
            let (mut waiting, mut outside): (Vec<_>, Vec<_>) =
                sources[header].iter().copied().partition(is_below);
            nest.latches[header].clone_from(&waiting);
            let front_doors = outside.len();
            while let Some(block) = waiting.pop() {
                let block = representative(&mut merged, block);
                if block != header {
                    (merged[block], nest.headers[block]) = (header, Some(header));
                    for source in core::mem::take(&mut sources[block]) {
                        if is_below(&source) { &mut waiting } else { &mut outside }.push(source);
                    }
                }
            }
            nest.has_side_door[header] = outside.len() > front_doors;
            sources[header] = outside;
        }
        nest
    }
}

/// The header of the largest loop so far that `block` is in, or else `block`.
fn representative(merged: &mut [usize], mut block: usize) -> usize {
    while merged[block] != block {
        merged[block] = merged[merged[block]];
        block = merged[block];
    }
    block
}

/// A depth-first search from the first block, and then from each that has not been reached.
struct Search {
    /// The blocks, as they were first seen.
    order: Vec<usize>,
    /// For each block, the part of the order that is it and its descendants.
    subtrees: Vec<Range<usize>>,
    /// For each block, the one that its search started from.
    trees: Vec<Option<usize>>,
}

impl Search {
    /// It enters a loop at the header that is `chosen` for it, whichever block the edge leads to.
    fn new(successors: &[Vec<usize>], chosen: &[Option<usize>]) -> Self {
        let count = successors.len();
        let (mut order, mut subtrees, mut trees) =
            (Vec::new(), vec![0..0; count], vec![None; count]);
        let mut stack = Vec::new();
        for root in 0..count {
            let mut next = Some(root).filter(|&it| trees[it].is_none());
            loop {
                if let Some(block) = next {
                    let block = chosen[block].filter(|&it| trees[it].is_none()).unwrap_or(block);
                    (trees[block], subtrees[block].start) = (Some(root), order.len());
                    order.push(block);
                    stack.push((block, successors[block].iter()));
                }
                let Some((block, rest)) = stack.last_mut() else { break };
                next = rest.find(|&&it| trees[it].is_none()).copied();
                if next.is_none() {
                    subtrees[*block].end = order.len();
                    stack.pop();
                }
            }
        }
        Self { order, subtrees, trees }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loops(graph: &[&[usize]]) -> Loops {
        Loops::of_graph(&graph.iter().map(|it| it.to_vec()).collect::<Vec<_>>())
    }

    #[test]
    fn inner_loops_follow_their_parent() {
        let found = loops(&[&[1], &[2], &[2, 3], &[3, 4], &[1, 5], &[5, 6], &[]]);
        let shape = found.all().iter().map(|it| (it.header, it.parent, it.depth, it.inner.len()));
        assert!(shape.eq([
            (1, None, 0, 2),
            (2, Some(0), 1, 0),
            (3, Some(0), 1, 0),
            (5, None, 0, 0)
        ]));
        assert_eq!((found.blocks(0), &found[0].own_blocks), (vec![1, 2, 3, 4], &vec![1, 4]));
    }

    #[test]
    fn a_loop_with_two_ways_in_is_not_natural() {
        let found = loops(&[&[1, 2], &[2], &[1, 3], &[]]);
        assert_eq!((found.blocks(0), found[0].is_natural), (vec![1, 2], false));
        let dead_code_jumps_in = loops(&[&[1], &[2], &[1, 3], &[], &[2]]);
        assert!(dead_code_jumps_in[0].is_natural);
    }

    #[test]
    fn a_ring_that_is_entered_at_each_stage_is_one_loop() {
        // Blocks 1 to 3 are the ring, and each trip of the outer loop goes on at any of them.
        let found = loops(&[&[2, 5], &[2, 4], &[3, 4], &[1, 4], &[5], &[1, 2, 3, 6], &[]]);
        assert_eq!(found.all().len(), 2);
        assert_eq!((found.blocks(0), found.blocks(1)), (vec![1, 2, 3, 4, 5], vec![1, 2, 3]));
    }

    /// What `from` reaches without passing `avoided`.
    fn reached(graph: &[Vec<usize>], from: usize, avoided: Option<usize>) -> Vec<bool> {
        let (mut is_seen, mut waiting) = (vec![false; graph.len()], vec![from]);
        while let Some(block) = waiting.pop() {
            if Some(block) != avoided && !core::mem::replace(&mut is_seen[block], true) {
                waiting.extend(&graph[block]);
            }
        }
        is_seen
    }

    #[test]
    fn natural_loops_are_those_of_the_textbook() {
        let (mut random, mut compared) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let count = random.usize(1..10);
            let edges = |block: usize| {
                let branch = random.bool().then(|| random.usize(..count));
                (block + 1..count).take(1).chain(branch).collect()
            };
            let graph: Vec<Vec<_>> = (0..count).map(edges).collect();
            let found = Loops::of_graph(&graph);
            for block in 0..count {
                let is_on_cycle = graph[block].iter().any(|&it| reached(&graph, it, None)[block]);
                assert_eq!(found.innermost(block).is_some(), is_on_cycle, "{graph:?}");
            }
            for (index, natural) in found.all().iter().enumerate().filter(|it| it.1.is_natural) {
                let header = natural.header;
                let bypassed = reached(&graph, 0, Some(header));
                let latches = (0..count).filter(|&it| graph[it].contains(&header) && !bypassed[it]);
                let is_inside = |&block: &usize| {
                    let onward = reached(&graph, block, Some(header));
                    block == header || latches.clone().any(|it| onward[it])
                };
                let body: Vec<_> = (0..count).filter(is_inside).collect();
                assert_eq!(found.blocks(index), body, "{graph:?}");
                compared += 1;
            }
        }
        assert!(compared > 1000);
    }
}
