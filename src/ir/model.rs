//! Modules, functions, blocks and their items.
//!
//! Each is generic in its instructions, which are [`Inst`]s once they have been checked.

use alloc::string::String;
use alloc::vec::Vec;

use super::origin::Sources;
use super::{Address, Inst, Origin};
use crate::Span;
use crate::diagnostics::{Diagnostic, Location};

/// What the first block of a function is called, unless the text says otherwise.
pub(super) const ENTRY: &str = "entry";

/// All that one input holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Module<I = Inst> {
    /// What `st.module` calls it.
    pub name: Option<String>,
    /// In the order of their code.
    pub functions: Vec<Function<I>>,
    pub(super) sources: Sources,
}

/// Blocks that are analysed together. The first is where it starts.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function<I = Inst> {
    /// Empty for a flat list of instructions.
    pub name: String,
    /// In the order of their code.
    pub blocks: Vec<Block<I>>,
}

/// A run of items. When a pass gets it, no label follows an instruction, and only its last
/// instruction can branch.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block<I = Inst> {
    /// No other block of its function has this name. It is no label in assembly.
    pub name: String,
    /// In the order of their code.
    pub items: Vec<Item<I>>,
    /// The names of blocks that can come next. [`Cfg`](super::Cfg) adds those that branches name.
    pub successors: Vec<String>,
}

/// One line of a block.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Item<I = Inst> {
    /// An instruction.
    Inst(I),
    /// A name for this place.
    Label(Label),
    /// Text that goes to the assembler as it is.
    Directive(Directive),
    /// A line of comment, without its `//`. It has no effect on anything.
    Comment(String),
    /// A line that the scheduler moves nothing across. It emits nothing.
    Fence,
}

/// A name for a place in the code.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Label {
    /// Without quotes.
    pub name: String,
    /// In bytes.
    pub alignment: u16,
    /// What the emitter writes after it.
    pub comment: Option<String>,
    /// Where it came from.
    pub origin: Origin,
}

/// Text that goes to the assembler as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Directive {
    /// One line or several.
    pub text: String,
    /// Where it came from.
    pub origin: Origin,
}

impl<I> Module<I> {
    /// A module with no name and no sources.
    pub fn new(functions: Vec<Function<I>>) -> Self {
        Self { name: None, functions, sources: Sources::default() }
    }

    /// The instructions of all its functions.
    pub fn instructions(&self) -> impl Iterator<Item = &I> {
        self.functions.iter().flat_map(Function::instructions)
    }

    /// The items of all its functions.
    pub fn items(&self) -> impl Iterator<Item = &Item<I>> {
        self.functions.iter().flat_map(Function::items)
    }

    /// The line that `origin` stands for, if the module was read from text.
    pub fn locate(&self, origin: Origin) -> Option<Location> {
        self.sources.locate(origin.span)
    }

    /// Such as `0x1a40 in .text`, if the module was read from machine code.
    pub fn describe(&self, address: Address) -> Option<String> {
        self.sources.describe(address)
    }

    /// Such as `kernel.py:12:5`, if the module was read with a line table.
    pub fn source_line(&self, address: Address) -> Option<String> {
        self.sources.source_line(address)
    }

    /// Puts `diagnostic` at `origin`: its line and the call of a macro, or else its address.
    pub fn place(&self, origin: Origin, diagnostic: Diagnostic) -> Diagnostic {
        self.sources.place(origin, diagnostic)
    }
}

impl Module {
    /// The most instructions, labels, directives and comments that are read, unless the caller
    /// allows more. The passes take about a kilobyte for each.
    pub const MAX_LINES: usize = 1_000_000;

    /// What to say of input that passes such a limit.
    #[doc(hidden)]
    pub fn too_long(max_lines: usize) -> String {
        alloc::format!(
            "the code has more than {max_lines} lines, the limit that `--max-lines` sets"
        )
    }

    /// Adds the code of `more`. If that is one nameless block, it goes on with the last function.
    /// The caller then settles the module.
    pub(super) fn append(&mut self, mut more: Self) {
        let base = self.sources.end();
        let runs = self.instructions().filter_map(|inst| inst.origin.address);
        let first_run = runs.map(|address| address.section + 1).max().unwrap_or(0);
        for item in more.functions.iter_mut().flat_map(Function::items_mut) {
            let Some(origin) = item.origin_mut() else { continue };
            origin.span = Span::new(base + origin.span.start(), base + origin.span.end());
            origin.address.iter_mut().for_each(|address| address.section += first_run);
        }
        self.sources.files.append(&mut more.sources.files);
        let last = self.functions.last_mut().and_then(|function| function.blocks.last_mut());
        match (last, &mut *more.functions) {
            (Some(last), [Function { name, blocks }]) if name.is_empty() && blocks.len() == 1 => {
                last.items.append(&mut blocks[0].items);
            }
            _ => self.functions.append(&mut more.functions),
        }
    }
}

impl<I> Default for Module<I> {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl<I> Function<I> {
    /// A function of one block.
    pub fn new(name: impl Into<String>, items: Vec<Item<I>>) -> Self {
        Self { name: name.into(), blocks: [Block::new(ENTRY, items)].into() }
    }

    /// The items of all its blocks.
    pub fn items(&self) -> impl Iterator<Item = &Item<I>> {
        self.blocks.iter().flat_map(|block| &block.items)
    }

    /// The items of all its blocks, to change.
    pub fn items_mut(&mut self) -> impl Iterator<Item = &mut Item<I>> {
        self.blocks.iter_mut().flat_map(|block| &mut block.items)
    }

    /// The instructions of all its blocks.
    pub fn instructions(&self) -> impl Iterator<Item = &I> {
        self.items().filter_map(Item::inst)
    }
}

impl<I> Default for Function<I> {
    fn default() -> Self {
        Self::new("", Vec::new())
    }
}

impl<I> Block<I> {
    /// A block that names no successors.
    pub fn new(name: impl Into<String>, items: Vec<Item<I>>) -> Self {
        Self { name: name.into(), items, successors: Vec::new() }
    }

    /// Its instructions.
    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = &I> {
        self.items.iter().filter_map(Item::inst)
    }

    /// Its instructions, each with its index in [`items`](Self::items).
    pub fn indexed(&self) -> impl DoubleEndedIterator<Item = (usize, &I)> {
        self.items.iter().enumerate().filter_map(|(index, item)| Some((index, item.inst()?)))
    }

    /// Its labels.
    pub fn labels(&self) -> impl Iterator<Item = &Label> {
        self.items.iter().filter_map(Item::label)
    }
}

impl Block {
    /// Puts `inst` just after its last instruction.
    pub(super) fn append(&mut self, inst: Inst) {
        let end = self.indexed().next_back().map_or(0, |(last, _)| last + 1);
        self.insert([(end, inst)]);
    }

    /// Puts each instruction before the item with that index; the number of items means the end.
    /// Those for one place keep their order. It takes linear time.
    ///
    /// Nothing is put inside a sequence that works out an address from the program counter, as
    /// that would change the address. It goes before the sequence. While passes run, a label ends
    /// the block at each read of the counter, and the rest of the sequence is free.
    pub fn insert(&mut self, additions: impl IntoIterator<Item = (usize, Inst)>) {
        let mut additions: Vec<_> = additions.into_iter().collect();
        if additions.is_empty() {
            return;
        }
        additions.sort_by_key(|(index, _)| *index);
        let starts = self.sequence_starts();
        for (index, _) in &mut additions {
            *index = starts.get(self.items.len().min(*index)).copied().unwrap_or(*index);
        }
        // From the back, so that each item moves once and a long block needs no second copy.
        let mut unmoved = self.items.len();
        self.items.reserve_exact(additions.len());
        self.items.resize_with(unmoved + additions.len(), || Item::Fence);
        for (earlier, (index, inst)) in additions.into_iter().enumerate().rev() {
            let index = index.min(unmoved);
            (index..unmoved).rev().for_each(|old| self.items.swap(old, old + earlier + 1));
            (self.items[index + earlier], unmoved) = (inst.into(), index);
        }
    }
}

impl<I> Item<I> {
    /// The instruction, if it is one.
    pub fn inst(&self) -> Option<&I> {
        match self {
            Self::Inst(inst) => Some(inst),
            _ => None,
        }
    }

    /// The instruction to change, if it is one.
    pub fn inst_mut(&mut self) -> Option<&mut I> {
        match self {
            Self::Inst(inst) => Some(inst),
            _ => None,
        }
    }

    /// The label, if it is one.
    pub fn label(&self) -> Option<&Label> {
        match self {
            Self::Label(label) => Some(label),
            _ => None,
        }
    }
}

impl Item {
    pub(super) fn origin(&self) -> Origin {
        match self {
            Self::Inst(Inst { origin, .. })
            | Self::Label(Label { origin, .. })
            | Self::Directive(Directive { origin, .. }) => *origin,
            Self::Comment(_) | Self::Fence => Origin::default(),
        }
    }

    pub(super) fn origin_mut(&mut self) -> Option<&mut Origin> {
        match self {
            Self::Inst(Inst { origin, .. })
            | Self::Label(Label { origin, .. })
            | Self::Directive(Directive { origin, .. }) => Some(origin),
            Self::Comment(_) | Self::Fence => None,
        }
    }
}

impl From<Inst> for Item {
    fn from(inst: Inst) -> Self {
        Self::Inst(inst)
    }
}

impl Label {
    /// A label that asks for no alignment.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), alignment: 1, comment: None, origin: Origin::default() }
    }
}

impl Directive {
    /// A directive with no origin.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), origin: Origin::default() }
    }
}
