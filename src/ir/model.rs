//! Modules, functions, blocks and their items.
//!
//! Each is generic in its instructions, which are [`Inst`]s once they have been checked.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use super::origin::Sources;
use super::{Address, Inst, Origin};
use crate::diagnostics::{Diagnostic, Location};
use crate::{Class, Span};

/// What the first block of a function is called, unless the text says otherwise.
pub(super) const ENTRY: &str = "entry";
/// How many instructions after reading the program counter may count on their distance from it.
const POSITION_REACH: usize = 4;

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
    /// Adds the code of `more`. If that is one nameless block, it goes on with the last function.
    /// The caller then settles the module.
    pub(super) fn append(&mut self, mut more: Self) {
        let base = self.sources.end();
        let runs = self.instructions().filter_map(|inst| inst.origin.address);
        let first_run = runs.map(|address| address.section + 1).max().unwrap_or(0);
        for item in more.functions.iter_mut().flat_map(Function::items_mut) {
            let origin = match item {
                Item::Inst(Inst { origin, .. })
                | Item::Label(Label { origin, .. })
                | Item::Directive(Directive { origin, .. }) => origin,
                Item::Comment(_) | Item::Fence => continue,
            };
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
    /// Puts each instruction before the item with that index; the number of items means the end.
    /// Those for one place keep their order. It takes linear time.
    ///
    /// Nothing is put inside a sequence that works out an address from the program counter, as
    /// that would change the address. It goes before the sequence.
    pub fn insert(&mut self, additions: impl IntoIterator<Item = (usize, Inst)>) {
        let mut additions: Vec<_> = additions.into_iter().collect();
        if additions.is_empty() {
            return;
        }
        additions.sort_by_key(|(index, _)| *index);
        let sequences = self.address_sequences();
        for (index, _) in &mut additions {
            let before = &sequences[..sequences.partition_point(|it| it.start < *index)];
            if let Some(sequence) = before.last().filter(|it| *index < it.end) {
                *index = sequence.start;
            }
        }
        let mut items = Vec::with_capacity(self.items.len() + additions.len());
        let mut additions = additions.into_iter().peekable();
        for (index, item) in self.items.drain(..).enumerate() {
            while let Some((_, inst)) = additions.next_if(|(at, _)| *at <= index) {
                items.push(inst.into());
            }
            items.push(item);
        }
        items.extend(additions.map(|(_, inst)| inst.into()));
        self.items = items;
    }

    /// The items from each read of the program counter to the last symbol that counts from it.
    /// The range passes the block's end if the symbols count from the label there.
    pub(super) fn address_sequences(&self) -> Vec<Range<usize>> {
        let starts = self.indexed().filter(|(_, inst)| inst.role() == Some("get_pc"));
        let sequence = |(start, _): (usize, _)| {
            let after = (start + 1..).zip(&self.items[start + 1..]);
            let after = after.filter(|(_, item)| !matches!(item, Item::Comment(_)));
            let is_last = after.clone().next().is_none();
            let after = after.take(POSITION_REACH).map_while(|(at, it)| Some((at, it.inst()?)));
            let is_part = |(_, inst): &(usize, &Inst)| {
                inst.is(Class::Scalar) && !inst.is(Class::Branch) && inst.role() != Some("get_pc")
            };
            let last = after.take_while(is_part).filter(|(_, it)| it.symbol().is_some()).last();
            let end = if is_last { self.items.len() } else { start };
            start..last.map_or(end, |(index, _)| index) + 1
        };
        starts.map(sequence).collect()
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
