//! The code of a run. Each instruction is prepared once, when some wave first comes to it.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use std::sync::{Mutex, OnceLock, PoisonError};

use isaform_core::semantics::{Graph, Library, Op, Setting, Space, Word};

use super::arithmetic::Row;
use super::fault::{Fault, FaultKind, Site, Trouble};
use super::image::{Code, Image};
use super::translate::{Action, LANE, Layout, translate};
use crate::high_bits::HighBits;
use crate::ir::{Address, Inst, Queueing, Queues};
use crate::table::{Semantics, Waits};
use crate::{Arch, Instruction, Register};

/// Actions, with what a wave needs for them.
pub(super) struct Routine {
    pub actions: Box<[Action]>,
    pub rows: usize,
    /// One past the last row of a register that it writes.
    pub dirties: usize,
    pub reads: Box<[u32]>,
    pub writes: Box<[u32]>,
}

/// An instruction, prepared for one state of the registers that decide what it does.
pub(super) struct Step {
    pub routine: Routine,
    pub address: u64,
    pub next: u64,
    /// Its place among all words of code.
    pub index: usize,
    pub high_after: HighBits,
    pub queueing: Queueing,
    /// Whether it moves data between local and global memory while the wave goes on.
    pub is_copy: bool,
    pub instruction: Instruction,
    high: HighBits,
    assumes: Box<[(u32, u32)]>,
    /// The same instruction for another state.
    other: OnceLock<Box<Self>>,
}

pub(crate) struct Program<'a> {
    pub(super) arch: &'static Arch,
    pub(super) table: &'static Semantics,
    pub(super) waits: Option<&'static Waits>,
    pub(super) layout: Layout,
    library: Library,
    /// Each with the index in `steps` of its first word.
    code: Vec<(&'a Code, usize)>,
    /// Instructions start at multiples of two to this.
    unit: u32,
    steps: Vec<OnceLock<Box<Step>>>,
    queues: Mutex<Option<Queues>>,
}

pub(super) fn library(arch: &'static Arch) -> Result<Library, Fault> {
    if arch.byte_order() != crate::ByteOrder::Little {
        return Err(Fault::new(FaultKind::Unsupported, "only little-endian machines can be run"));
    }
    Library::new(arch).map_err(|message| Fault::new(FaultKind::Unsupported, message))
}

impl<'a> Program<'a> {
    pub fn new(arch: &'static Arch, image: &'a Image) -> Result<Self, Fault> {
        let (library, unit) = (library(arch)?, arch.word_size().trailing_zeros());
        let (table, files) = (library.table(), arch.register_files());
        let mut layout = Layout {
            starts: alloc::vec![LANE + 1; files.len() + 1],
            end: LANE + 1 + table.state.len() as u32,
        };
        // Large files come last, since a new wave clears only as far as the last one wrote.
        for is_per_lane in [false, true] {
            for (index, file) in files
                .iter()
                .enumerate()
                .filter(|it| table.per_lane.contains(&it.1.name()) == is_per_lane)
            {
                layout.starts[index] = layout.end;
                layout.end += u32::from(file.count()) * u32::from(table.register_bits / 32);
            }
        }
        let (mut code, mut steps) = (Vec::new(), Vec::new());
        for section in &image.code {
            code.push((section, steps.len()));
            steps.resize_with(steps.len() + section.bytes.len().div_ceil(1 << unit), OnceLock::new);
        }
        let waits = arch.isa.pipeline.and_then(|it| it.waits.as_ref());
        Ok(Self {
            arch,
            table,
            waits,
            layout,
            library,
            code,
            unit,
            steps,
            queues: Mutex::new(Queues::new(arch)),
        })
    }

    pub(super) fn lanes(&self) -> usize {
        self.table.lanes.into()
    }

    pub(super) fn len(&self) -> usize {
        self.steps.len()
    }

    /// The section that has an instruction at `address`, the offset there, and its index.
    #[inline(always)]
    fn locate(&self, address: u64) -> Option<(&Code, usize, usize)> {
        self.code.iter().find_map(|&(code, first)| {
            let offset = address.wrapping_sub(code.address) as usize;
            let is_inside = offset < code.bytes.len() && offset.trailing_zeros() >= self.unit;
            is_inside.then(|| (code, offset, first + (offset >> self.unit)))
        })
    }

    /// The step at `address` for a wave with these registers, or none if no code is there.
    #[inline(always)]
    pub(super) fn step(
        &self,
        address: u64,
        high: HighBits,
        rows: &[Row],
    ) -> Result<Option<&Step>, Fault> {
        let Some((code, offset, index)) = self.locate(address) else { return Ok(None) };
        let mut cell = &self.steps[index];
        loop {
            match cell.get() {
                Some(step)
                    if step.high == high
                        && step.assumes.iter().all(|&(row, it)| rows[row as usize][0] == it) =>
                {
                    return Ok(Some(step));
                }
                Some(step) => cell = &step.other,
                // If another core is first, the next turn looks at its step.
                None => _ = cell.set(self.prepare(code, offset, index, high, rows)?),
            }
        }
    }

    #[cold]
    fn prepare(
        &self,
        code: &Code,
        offset: usize,
        index: usize,
        high: HighBits,
        rows: &[Row],
    ) -> Result<Box<Step>, Fault> {
        let refuse = |message: String, text: String| {
            Fault::new(FaultKind::Unsupported, message)
                .between(Some(site(code, offset, text)), None)
        };
        let instruction = self.arch.decode(&code.bytes[offset..]).map_err(|error| {
            let word = &code.bytes[offset..code.bytes.len().min(offset + self.arch.word_size())];
            refuse(
                format!("these bytes are no instruction: {error}"),
                crate::text::Hex(word).to_string(),
            )
        })?;
        let (inst, address) =
            (Inst::with_high_bits(instruction, high), code.address + offset as u64);
        let known = |word| rows[self.layout.row(word) as usize][0];
        let graph = self
            .library
            .lower(&instruction, Setting { address, high, known: &known, ..Setting::default() });
        let graph = graph.map_err(|why| {
            refuse(format!("cannot run `{}`: {why}", instruction.opcode()), inst.to_string())
        })?;
        let mut queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
        let queueing = queues.as_mut().map(|it| it.of(&inst)).unwrap_or_default();
        drop(queues);
        Ok(Box::new(Step {
            routine: self.routine(&graph),
            address,
            next: address + instruction.len() as u64,
            index,
            high_after: high.after(&instruction),
            queueing,
            is_copy: is_copy(&graph),
            instruction,
            high,
            assumes: graph
                .assumes
                .iter()
                .map(|&(word, value)| (self.layout.row(word), value))
                .collect(),
            other: OnceLock::new(),
        }))
    }

    fn routine(&self, graph: &Graph) -> Routine {
        let translation = translate(graph, &self.layout);
        let rows = |words: &[Word]| words.iter().map(|&it| self.layout.row(it)).collect::<Box<_>>();
        let (reads, writes) = (rows(&translation.reads), rows(&translation.writes));
        let dirties = writes.iter().max().map_or(0, |&row| row as usize + 1);
        Routine {
            actions: translation.actions.into(),
            rows: translation.rows as usize,
            dirties,
            reads,
            writes,
        }
    }

    /// What sets up a wave, given the constants of a launch.
    pub(super) fn start(&self, given: &dyn Fn(&str) -> Option<u64>) -> Result<Routine, Fault> {
        let graph = self.library.start(Setting { given, ..Setting::default() });
        Ok(self
            .routine(&graph.map_err(|why| Fault::launch(format!("cannot start a wave: {why}")))?))
    }

    /// The row of the state with this name.
    pub(super) fn state(&self, name: &str) -> Option<usize> {
        let index = self.table.state.iter().position(|it| *it == name)? as u32;
        Some(self.layout.row(Word { file: self.arch.register_files().len(), index }) as usize)
    }

    /// The register that has this row, unless it is state.
    pub(super) fn register(&self, row: u32) -> Option<Register> {
        let mut files = self.arch.register_files().iter().zip(&self.layout.starts);
        files.find_map(|(file, &start)| {
            let index = row.checked_sub(start)? / u32::from(self.table.register_bits / 32);
            (index < file.count().into()).then(|| file.at(index as u16))
        })
    }

    /// Each step that has been prepared, by its index.
    pub(super) fn prepared(&self, index: usize) -> Option<&Step> {
        self.steps[index].get().map(|it| &**it)
    }

    pub(super) fn site(&self, step: &Step) -> Option<Site> {
        let (code, offset, _) = self.locate(step.address)?;
        Some(site(code, offset, Inst::with_high_bits(step.instruction, step.high).to_string()))
    }

    pub(super) fn site_at(&self, address: u64) -> Option<Site> {
        self.site(self.prepared(self.locate(address)?.2)?)
    }

    /// Gives `trouble` its place.
    #[cold]
    pub(super) fn fault(&self, step: &Step, Trouble { kind, message, earlier }: Trouble) -> Fault {
        let title = match kind {
            FaultKind::MissingWait => "missing wait: ",
            FaultKind::Race => "race: ",
            _ => "",
        };
        Fault::new(kind, format!("{title}`{}` {message}", step.instruction.opcode()))
            .between(self.site(step), earlier.and_then(|it| self.site_at(it)))
    }
}

fn site(code: &Code, offset: usize, text: String) -> Site {
    Site { address: Address { section: code.section.0 as u32, offset: offset as u32 }, text }
}

fn is_copy(graph: &Graph) -> bool {
    let has = |test: &dyn Fn(Op) -> bool| graph.nodes.iter().any(|it| test(it.op));
    let moves = |from, to| {
        has(&|op| matches!(op, Op::Load(space, _) if space == from))
            && has(&|op| matches!(op, Op::Store(space, _) if space == to))
    };
    has(&|op| matches!(op, Op::Tile(_)))
        || moves(Space::Global, Space::Local)
        || moves(Space::Local, Space::Global)
}
