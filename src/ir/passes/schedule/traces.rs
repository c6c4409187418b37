//! The pieces of a function that are timed as one.

use alloc::vec;
use alloc::vec::Vec;

use crate::ir::Loops;
use crate::ir::analysis::{Code, longest_trip};

/// One trip round an innermost loop, or else one block.
pub struct Trace {
    /// In the order in which they run.
    pub blocks: Vec<usize>,
    pub is_loop: bool,
    /// The block at which the code comes to it first.
    pub first: usize,
}

pub struct Traces {
    pub all: Vec<Trace>,
    /// The trace of each block.
    pub owners: Vec<usize>,
}

impl Traces {
    pub fn new(code: &Code<'_>) -> Self {
        let loops = Loops::with_cfg(code.function, &code.cfg);
        let (mut all, mut owners) = (Vec::new(), vec![None; code.function.blocks.len()]);
        for innermost in loops.all().iter().filter(|it| it.inner.is_empty()) {
            let body = [&[innermost.header], &innermost.own_blocks[..]].concat();
            let blocks = longest_trip(code.function, &code.cfg, &body);
            blocks.iter().for_each(|&block| owners[block] = Some(all.len()));
            let first = blocks.iter().copied().fold(innermost.header, usize::min);
            all.push(Trace { blocks, is_loop: true, first });
        }
        let owners = owners.into_iter().enumerate().map(|(block, owner)| {
            owner.unwrap_or_else(|| {
                all.push(Trace { blocks: vec![block], is_loop: false, first: block });
                all.len() - 1
            })
        });
        Self { owners: owners.collect(), all }
    }

    /// The index of the trace that the code comes to at `block`, if it has not met that before.
    pub fn starting_at(&self, block: usize) -> Option<usize> {
        Some(self.owners[block]).filter(|&it| self.all[it].first == block)
    }
}
