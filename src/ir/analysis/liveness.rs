//! Which registers hold a value that is still needed, and which a patch may take.

use alloc::vec;
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;
use std::sync::OnceLock;

use hashbrown::HashMap;

use super::bit_set::BitSet;
use super::{Rules, Units};
use crate::ir::{Cfg, Function, Inst, Item, register_units};
use crate::table::Lanes;
use crate::{Arch, Class, Register, RegisterFile};

/// No operand needs its registers aligned to more than this.
const MAX_ALIGN: u16 = 4;

/// The registers in use at each *point* of a function: just before the instruction with that index.
///
/// A register is *live* if some path reads it before it writes it, as a compiler counts. It is
/// *free* if new code may overwrite it in every lane. That asks for more: a write while some lanes
/// are off leaves their values, and code that is not known may read anything.
///
/// ```
/// use isaform::gfx1250::ARCH;
/// use isaform::ir::{Liveness, Module};
///
/// let code = ["v_mov_b32 v1, v0", "v_add_f32 v2, v1, v1", "ds_store_b32 v0, v2", "s_endpgm"];
/// let module = Module::from_instructions(code.map(|line| ARCH.parse(line).unwrap()));
/// let (liveness, vgprs) = (Liveness::new(ARCH, &module.functions[0]), ARCH.register_file("vgpr").unwrap());
/// assert_eq!(liveness.pressure(vgprs), [1, 2, 2, 0]);
/// assert_eq!(liveness.free_register(1, vgprs, 1), Some(vgprs.at(2)));
/// assert_eq!(liveness.free_register(2, vgprs, 1), Some(vgprs.at(1)));
/// ```
#[derive(Debug, Clone)]
pub struct Liveness {
    files: Vec<File>,
    cfg: Cfg,
    blocks: Vec<Block>,
    steps: Vec<Step>,
    touches: Vec<Touch>,
    /// All that some instruction touches.
    named: BitSet,
    /// What is needed at the end of each block, in each [`View`].
    ends: [OnceLock<Vec<Needed>>; 2],
}

/// Which of the two questions is asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum View {
    Live,
    Unfree,
}

#[derive(Debug, Clone)]
struct File {
    file: &'static RegisterFile,
    /// Its registers, numbered as in [`Use::units`](crate::ir::Use::units).
    units: Range<usize>,
    /// How many of them the function has.
    limit: u16,
    has_lanes: bool,
}

#[derive(Debug, Clone)]
struct Block {
    points: Range<usize>,
    /// Whether it has data, which may be instructions that are not known.
    has_data: bool,
}

/// What matters of one instruction.
#[derive(Debug, Clone)]
struct Step {
    touches: Range<u32>,
    offset: Option<u32>,
    is_call: bool,
    is_indexed: bool,
    /// Whether other lanes may be on after it.
    changes_mask: bool,
    crosses_lanes: bool,
    /// Whether the lanes that are on are still those that the function started with.
    is_whole: bool,
}

#[derive(Debug, Clone, Copy)]
struct Touch {
    units: [u16; 2],
    /// The end of those that an index can lead to.
    reach: u16,
    is_read: bool,
    has_lanes: bool,
}

/// The registers whose values are needed in the lanes that are on, and in those that are off.
#[derive(Debug, Clone, Default, PartialEq)]
struct Needed {
    on: BitSet,
    off: BitSet,
}

impl Liveness {
    /// The analysis of `function`, whose blocks are cut as [`Function::split_blocks`] leaves them.
    pub fn new(arch: &'static Arch, function: &Function) -> Self {
        let lanes = arch.code_object().and_then(|it| Some(&it.resources?.force().lanes));
        let files = arch.register_files().iter().scan(0, |next, &file| {
            let units = mem::replace(next, *next + usize::from(file.count()))..*next;
            let has_lanes = lanes.is_some_and(|it| it.files.contains(&file.name()));
            Some(File { file, units, limit: file.count(), has_lanes })
        });
        let mut liveness = Self {
            files: files.collect(),
            cfg: Cfg::new(function),
            blocks: Vec::new(),
            steps: Vec::new(),
            touches: Vec::new(),
            named: BitSet::default(),
            ends: Default::default(),
        };
        debug_assert_eq!(liveness.all_units().end, register_units(arch));
        let mask = lanes.and_then(|it| arch.register_file(it.mask));
        let mut by_form = HashMap::new();
        for block in &function.blocks {
            let start = liveness.steps.len();
            for inst in block.instructions() {
                let form = inst.instruction().form_index();
                let habits = *by_form.entry(form).or_insert_with(|| lane_habits(lanes, inst));
                liveness.add(inst, mask, habits);
            }
            let has_data = block.items.iter().any(Item::is_data);
            liveness.blocks.push(Block { points: start..liveness.steps.len(), has_data });
        }
        liveness.find_whole_writes();
        liveness
    }

    fn add(&mut self, inst: &Inst, mask: Option<&RegisterFile>, habits: (bool, bool)) {
        let (start, (mut changes_mask, crosses_lanes)) = (self.touches.len() as u32, habits);
        let is_indexed = inst.is(Class::Indirect);
        for used in inst.uses() {
            let (units, file) = (used.units(), used.register.file);
            changes_mask |= used.is_write() && Some(file) == mask;
            self.named.insert(units.clone());
            self.touches.push(Touch {
                units: [units.start as u16, units.end as u16],
                reach: Units::of(inst, used, Rules::Strict).registers().end as u16,
                is_read: used.is_read(),
                has_lanes: self.file(file).is_some_and(|it| it.has_lanes),
            });
        }
        self.steps.push(Step {
            touches: start..self.touches.len() as u32,
            offset: inst.origin.address.map(|it| it.offset),
            is_call: inst.is(Class::Call),
            is_indexed,
            // While indexing is on, a write may miss the register that it names.
            changes_mask: changes_mask || is_indexed,
            crosses_lanes,
            is_whole: false,
        });
    }

    /// Marks the instructions that no change of the mask can come before.
    fn find_whole_writes(&mut self) {
        // A caller's other lanes hold values too.
        let dead_code = self.cfg.roots().get(1);
        let mut reached = self.cfg.order().iter().take_while(|&it| Some(it) != dead_code);
        if reached.any(|&block| self.cfg.leaves(block)) {
            return;
        }
        let changes = |block: &Block| {
            let mut steps = self.steps[block.points.clone()].iter();
            block.has_data || steps.any(|it| it.changes_mask || it.is_call)
        };
        let mut waiting: Vec<_> =
            (0..self.blocks.len()).filter(|&it| changes(&self.blocks[it])).collect();
        let mut is_after = vec![false; self.blocks.len()];
        while let Some(block) = waiting.pop() {
            let next = self.cfg.successors(block).iter();
            waiting.extend(next.filter(|&&it| !mem::replace(&mut is_after[it], true)));
        }
        for (block, _) in self.blocks.iter().zip(is_after).filter(|(_, is_after)| !is_after) {
            let steps = self.steps[block.points.clone()].iter_mut();
            steps.take_while(|it| !it.changes_mask).for_each(|it| it.is_whole = true);
        }
    }

    /// The same analysis for a function that has only the first `count` registers of `file`.
    #[must_use]
    pub fn within(mut self, file: &RegisterFile, count: u16) -> Self {
        let own = self.files.iter_mut().filter(|it| it.file == file);
        own.for_each(|it| it.limit = count.min(file.count()));
        self
    }

    /// How many points there are: one for each instruction.
    pub fn points(&self) -> usize {
        self.steps.len()
    }

    /// The point before the instruction that was read from `offset`, in bytes.
    pub fn point_at(&self, offset: u32) -> Option<usize> {
        // Offsets ascend, unless a pass has been at the code.
        let guess = self.steps.binary_search_by_key(&Some(offset), |step| step.offset).ok();
        guess.or_else(|| self.steps.iter().position(|step| step.offset == Some(offset)))
    }

    /// One more than the highest register of `file` that the function names.
    pub fn used(&self, file: &RegisterFile) -> u16 {
        let mut units = self.file(file).map_or(0..0, |it| it.units.clone());
        units.rposition(|it| self.named.has_any(it..it + 1)).map_or(0, |it| it as u16 + 1)
    }

    /// The registers of `file` that the function has and never names.
    pub fn unnamed(&self, file: &RegisterFile) -> Vec<Register> {
        self.owned(file, |unit| !self.named.has_any(unit..unit + 1))
    }

    /// How many registers of `file` are live at each point.
    pub fn pressure(&self, file: &RegisterFile) -> Vec<u16> {
        let units = self.file(file).map_or(0..0, |it| it.units.clone());
        let mut counts = vec![0; self.steps.len()];
        for (block, end) in self.blocks.iter().zip(self.ends(View::Live)) {
            let mut needed = end.on.clone();
            for point in block.points.clone().rev() {
                let touches = self.touches_of(point).iter();
                let own = touches.filter(|it| units.contains(&it.units().start));
                own.clone().for_each(|it| needed.remove(it.units()));
                own.filter(|it| it.is_read).for_each(|it| needed.insert(it.units()));
                counts[point] = needed.count(units.clone()) as u16;
            }
        }
        counts
    }

    /// The registers of `file` that are live at `point`.
    ///
    /// # Panics
    ///
    /// If there is no such point. So do the two functions that follow.
    pub fn live(&self, point: usize, file: &RegisterFile) -> Vec<Register> {
        let needed = self.at(point, View::Live);
        let registers = |it: &File| it.select(file.count(), |it| needed.on.has_any(it..it + 1));
        self.file(file).map(registers).unwrap_or_default()
    }

    /// The registers of `file` that new code at `point` may overwrite.
    ///
    /// An operation that is still in flight may use one, so the result needs a
    /// [`check`](crate::ir::check), as any patch does.
    pub fn free(&self, point: usize, file: &RegisterFile) -> Vec<Register> {
        let Needed { on, off } = self.at(point, View::Unfree);
        self.owned(file, |it| !on.has_any(it..it + 1) && !off.has_any(it..it + 1))
    }

    /// The lowest `count` adjacent registers that are [free](Self::free) and aligned for any operand.
    pub fn free_register(&self, point: usize, file: &RegisterFile, count: u8) -> Option<Register> {
        let align = u16::from(count).next_power_of_two().min(MAX_ALIGN);
        let free = self.free(point, file);
        let mut runs = free.windows(usize::from(count).max(1));
        let fits = |run: &&[Register]| {
            run[0].index.is_multiple_of(align)
                && run[0].index + u16::from(count) == run[run.len() - 1].index + 1
        };
        runs.find(fits).map(|run| Register { count, ..run[0] })
    }

    fn file(&self, file: &RegisterFile) -> Option<&File> {
        self.files.iter().find(|it| it.file == file)
    }

    fn all_units(&self) -> Range<usize> {
        0..self.files.last().map_or(0, |it| it.units.end)
    }

    fn touches_of(&self, point: usize) -> &[Touch] {
        let Range { start, end } = self.steps[point].touches;
        &self.touches[start as usize..end as usize]
    }

    /// The registers of `file` that the function has and whose units pass `test`.
    fn owned(&self, file: &RegisterFile, test: impl Fn(usize) -> bool) -> Vec<Register> {
        self.file(file).map(|it| it.select(it.limit, test)).unwrap_or_default()
    }

    fn at(&self, point: usize, view: View) -> Needed {
        assert!(point < self.points(), "the function has no instruction {point}");
        let block = self.blocks.partition_point(|it| it.points.end <= point);
        self.walk_back(block, point, self.ends(view)[block].clone(), view)
    }

    /// Carries what is needed back along every path. A set only grows, so this is linear.
    fn ends(&self, view: View) -> &[Needed] {
        self.ends[view as usize].get_or_init(|| {
            let mut ends = vec![Needed::default(); self.blocks.len()];
            for (block, end) in ends.iter_mut().enumerate() {
                if view == View::Unfree && self.cfg.leaves(block) {
                    *end = self.everything();
                }
            }
            let (mut waiting, mut is_waiting) = (self.cfg.order().to_vec(), vec![true; ends.len()]);
            while let Some(block) = waiting.pop() {
                is_waiting[block] = false;
                let first = self.blocks[block].points.start;
                let start = self.walk_back(block, first, ends[block].clone(), view);
                for &before in self.cfg.predecessors(block) {
                    let old = ends[before].clone();
                    ends[before].on.join(&start.on);
                    ends[before].off.join(&start.off);
                    if ends[before] != old && !mem::replace(&mut is_waiting[before], true) {
                        waiting.push(before);
                    }
                }
            }
            ends
        })
    }

    fn everything(&self) -> Needed {
        let mut all = BitSet::default();
        all.insert(self.all_units());
        Needed { on: all.clone(), off: all }
    }

    /// What is needed at the point `to` of `block`, if `needed` is at its end.
    fn walk_back(&self, block: usize, to: usize, mut needed: Needed, view: View) -> Needed {
        if view == View::Unfree && self.blocks[block].has_data {
            return self.everything();
        }
        for point in (to..self.blocks[block].points.end).rev() {
            match view {
                View::Live => {
                    let touches = self.touches_of(point).iter();
                    touches.clone().for_each(|it| needed.on.remove(it.units()));
                    touches.filter(|it| it.is_read).for_each(|it| needed.on.insert(it.units()));
                }
                View::Unfree if self.steps[point].is_call => needed = self.everything(),
                View::Unfree => self.undo_by_lanes(point, &mut needed),
            }
        }
        needed
    }

    /// Turns what is needed after an instruction into what is needed before it.
    fn undo_by_lanes(&self, point: usize, Needed { on, off }: &mut Needed) {
        let (step, touches) = (&self.steps[point], self.touches_of(point).iter());
        if step.is_indexed {
            self.files.iter().filter(|it| it.has_lanes).for_each(|it| on.insert(it.units.clone()));
        }
        if step.changes_mask {
            on.join(off);
            off.clone_from(on);
        }
        for written in touches.clone().filter(|it| !it.is_read && !step.is_indexed) {
            on.remove(written.units());
            if step.is_whole || !written.has_lanes {
                off.remove(written.units());
            }
        }
        for read in touches.filter(|it| it.is_read) {
            on.insert(read.units().start..read.reach.into());
            if step.crosses_lanes {
                off.insert(read.units());
            }
        }
    }
}

impl File {
    /// Those of its first `count` registers whose units pass `test`.
    fn select(&self, count: u16, test: impl Fn(usize) -> bool) -> Vec<Register> {
        let indices = (0..count).filter(|&it| test(self.units.start + usize::from(it)));
        indices.map(|it| self.file.at(it)).collect()
    }
}

impl Touch {
    fn units(&self) -> Range<usize> {
        self.units[0].into()..self.units[1].into()
    }
}

/// Whether its form turns lanes off without writing the mask, and whether it reads those that are off.
fn lane_habits(lanes: Option<&Lanes>, inst: &Inst) -> (bool, bool) {
    let names = [inst.opcode().name(), inst.instruction().format()];
    let has = |parts: &[&str]| parts.iter().any(|part| names.iter().any(|it| it.contains(part)));
    lanes.map_or((false, false), |lanes| (has(lanes.masked_by), has(lanes.crossed_by)))
}
