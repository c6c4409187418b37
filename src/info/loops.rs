//! The figures of each loop of a kernel.

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use super::mix::{Mixer, Share};
use super::program::{Program, Routine};
use crate::Class;
use crate::ir::{Bound, Cfg, Inst, Loops, Timeline};

/// A loop with more levels inside it gets no figures, since each level goes over the code again.
pub const MAX_HEIGHT: usize = 8;
/// How many trips a loop is taken to make, to guess which is the hottest.
const TRIPS: u64 = 8;

/// One loop of a kernel.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LoopInfo {
    /// What a listing calls its header.
    pub label: String,
    /// The address of its header.
    pub address: u64,
    /// Such as `kernel.py:12:5`, if the object has a line table.
    pub source: Option<String>,
    /// The index of the loop just around it.
    pub parent: Option<usize>,
    /// How many loops are around it.
    pub depth: usize,
    /// Whether its header is the only way in.
    pub is_natural: bool,
    /// How many it has, with those of the loops inside it.
    pub instructions: usize,
    /// The instructions of one trip, which takes the longest way round and each inner loop once.
    /// Without timings, all its instructions.
    pub mix: Vec<Share>,
    /// How long that trip takes, if the definitions have timings.
    pub pace: Option<Pace>,
    /// The offset of its header in its section.
    pub(super) offset: u32,
}

/// One trip of a loop in its steady state, as the [`Timeline`] has it for one wave.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Pace {
    /// From the start of one trip to that of the next.
    pub cycles: u64,
    /// Those in which an instruction was held back.
    pub stalls: u64,
    /// What keeps it from going faster.
    pub bound: Bound,
    /// The cycles for which each unit is held, busiest first.
    pub units: Vec<(&'static str, u64)>,
}

impl LoopInfo {
    /// The bytes of one trip, as far as their sizes are known.
    pub fn bytes(&self) -> u64 {
        self.mix.iter().filter_map(|it| it.bytes).sum()
    }
}

/// A routine with its graph and its loops.
pub struct Flow<'a> {
    pub routine: &'a Routine,
    pub cfg: Cfg,
    pub loops: Loops,
}

impl<'a> Flow<'a> {
    pub fn new(routine: &'a Routine) -> Self {
        let cfg = Cfg::new(&routine.function);
        Self { loops: Loops::with_cfg(&routine.function, &cfg), routine, cfg }
    }

    fn code(&self, blocks: &[usize]) -> impl Iterator<Item = &'a Inst> {
        blocks.iter().flat_map(|&block| self.routine.function.blocks[block].instructions())
    }

    /// One trip of the loop `index`, if the definitions have timings.
    pub fn timeline(&self, index: usize) -> Option<Timeline<'a>> {
        let Routine { arch, function, .. } = self.routine;
        let (header, mut blocks) = (self.loops[index].header, self.loops.blocks(index));
        blocks.sort_by_key(|&block| block != header);
        Timeline::is_known(arch).then(|| Timeline::of_loop(arch, function, &self.cfg, &blocks))
    }

    pub fn describe(&self, program: &Program, mixer: &mut Mixer) -> Vec<LoopInfo> {
        let all = self.loops.all();
        let mut sizes: Vec<_> = all.iter().map(|it| self.code(&it.own_blocks).count()).collect();
        let mut heights = vec![0; all.len()];
        for (index, inner) in all.iter().enumerate().rev() {
            if let Some(parent) = inner.parent {
                sizes[parent] += sizes[index];
                heights[parent] = heights[parent].max(heights[index] + 1);
            }
        }
        let describe = |(index, found): (usize, &crate::ir::Loop)| {
            let offset = self.routine.block_offset(found.header);
            let (mix, pace) = match heights[index] {
                ..=MAX_HEIGHT => self.measure(index, mixer),
                _ => (Vec::new(), None),
            };
            LoopInfo {
                label: self.routine.label(offset),
                address: self.routine.address(offset),
                source: program.source_line(self.routine, offset),
                parent: found.parent,
                depth: found.depth,
                is_natural: found.is_natural,
                instructions: sizes[index],
                mix,
                pace,
                offset,
            }
        };
        all.iter().enumerate().map(describe).collect()
    }

    fn measure(&self, index: usize, mixer: &mut Mixer) -> (Vec<Share>, Option<Pace>) {
        let Some(trip) = self.timeline(index) else {
            return (mixer.mix(self.code(&self.loops.blocks(index))), None);
        };
        let (cycles, stalls, bound) = (trip.cycles(), trip.stalls(), trip.bound());
        let pace = Pace { cycles, stalls, bound, units: trip.units() };
        (mixer.mix(self.code(trip.blocks())), Some(pace))
    }

    /// Trip counts are not known, so this is a guess: the loop with the most matrix products of its
    /// own, or else the most instructions, where each level of nesting multiplies them.
    pub fn hottest(&self, described: &[LoopInfo]) -> Option<usize> {
        let weigh = |index: usize| {
            let found = &self.loops[index];
            let trips = TRIPS.pow(found.depth.min(MAX_HEIGHT) as u32);
            let products = self.code(&found.own_blocks).filter(|it| it.is(Class::Matrix)).count();
            [products, self.code(&found.own_blocks).count()].map(|it| it as u64 * trips)
        };
        (0..described.len())
            .rev()
            .filter(|&it| !described[it].mix.is_empty())
            .max_by_key(|&it| weigh(it))
    }
}
