//! An object's code as functions without their padding, with a name for each place that it refers to.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::mem;

use hashbrown::HashMap;

use super::text::Plain;
use crate::ir::{Address, Function, Inst, Item, Module};
use crate::object::pc_relative::{Finding, Tracker, takes_counter};
use crate::object::places::{Places, Spot};
use crate::object::{Kernel, Object, Place, Relocation, SectionId};
use crate::table::RelocationPart;
use crate::{Arch, Class};

#[derive(Debug)]
pub struct Program {
    pub routines: Vec<Routine>,
    by_start: HashMap<Spot, usize>,
    /// Its functions have gone to the routines. It still knows their source lines.
    module: Module,
}

/// A kernel or another function. Offsets count from the start of its section.
#[derive(Debug)]
pub struct Routine {
    pub function: Function,
    pub arch: &'static Arch,
    pub start: Address,
    pub end: u32,
    pub has_calls: bool,
    /// Whether it refers to a place in itself other than to jump there, as it does to call it.
    pub takes_own_address: bool,
    /// The address of its section.
    base: u64,
    /// By the offset of the instruction that has each.
    references: BTreeMap<u32, Reference>,
    /// The places in it that it refers to.
    labels: BTreeMap<u32, String>,
    /// The places outside it that it refers to, or `None` for one in another object.
    pub outside: BTreeSet<Option<Spot>>,
}

/// Where a branch or a literal leads.
#[derive(Debug)]
pub struct Reference {
    pub goal: Goal,
    /// What follows the goal's name to say which part of the address this is.
    pub suffix: &'static str,
}

#[derive(Debug)]
pub enum Goal {
    Within(u32),
    /// A symbol and an addend, which stay the same when code moves.
    Outside(String),
}

/// One line of a routine's listing.
#[derive(Clone, Copy)]
pub enum Line<'a> {
    Label(&'a str),
    Inst(&'a Inst),
    Data(&'a str),
}

impl Program {
    pub fn new(object: &Object) -> Self {
        let mut module = Module::from_object(object);
        let symbols = Symbols::new(object);
        let functions = mem::take(&mut module.functions).into_iter();
        let routines: Vec<_> = functions.filter_map(|it| Routine::new(it, &symbols)).collect();
        let by_start = routines.iter().enumerate().map(|(index, it)| (spot(it.start), index));
        Self { by_start: by_start.collect(), routines, module }
    }

    /// The index of the routine that starts there.
    pub fn at(&self, start: Spot) -> Option<usize> {
        self.by_start.get(&start).copied()
    }

    /// The index of the kernel's routine, unless it has no code.
    pub fn of(&self, kernel: &Kernel<'_>) -> Option<usize> {
        self.at((kernel.section(), kernel.range().start as u64))
    }

    /// Such as `kernel.py:12:5`, if the object has a line table.
    pub fn source_line(&self, routine: &Routine, offset: u32) -> Option<String> {
        self.module.source_line(Address { offset, ..routine.start })
    }
}

fn spot(address: Address) -> Spot {
    (SectionId(address.section as usize), address.offset.into())
}

/// Where an instruction or some data lay.
fn address_of(item: &Item) -> Option<Address> {
    match item {
        Item::Inst(inst) => inst.origin.address,
        Item::Directive(data) => data.origin.address,
        _ => None,
    }
}

pub fn offset_of(inst: &Inst) -> u32 {
    inst.origin.address.map_or(0, |it| it.offset)
}

impl Routine {
    fn new(mut function: Function, symbols: &Symbols<'_>) -> Option<Self> {
        let start = function.items().find_map(address_of)?;
        let section = &symbols.object[spot(start).0];
        let arch = function.instructions().next().map_or(symbols.object.target.arch(), Inst::arch);
        let bytes = |offset: u32| {
            let first = arch.decoder(&section.data[offset as usize..]).next();
            first.map_or(&[][..], |it| it.bytes)
        };
        drop_padding(&mut function, |offset| bytes(offset).iter().all(|&it| it == 0));
        let mut items = function.blocks.iter().rev().flat_map(|block| block.items.iter().rev());
        let last = items.find_map(address_of)?.offset;
        let has_calls = function.instructions().any(|it| it.is(Class::Call));
        let mut routine = Self {
            has_calls,
            takes_own_address: false,
            function,
            arch,
            start,
            end: last + bytes(last).len() as u32,
            base: section.address.unwrap_or(0),
            references: BTreeMap::new(),
            labels: BTreeMap::new(),
            outside: BTreeSet::new(),
        };
        routine.find_references(symbols);
        routine.name_outside_goals();
        let is_jump = |inst: &&Inst| inst.is(Class::Branch) && !inst.is(Class::Call);
        let others = routine.function.instructions().filter(|it| has_calls && !is_jump(it));
        routine.takes_own_address = others
            .filter_map(|it| routine.reference(it))
            .any(|it| matches!(it.goal, Goal::Within(_)));
        Some(routine)
    }

    /// The IR has lost the distances, so they are read from the bytes.
    fn find_references(&mut self, symbols: &Symbols<'_>) {
        let (id, arch) = (spot(self.start).0, self.arch);
        let (code, has_relocations) = {
            let section = &symbols.object[id];
            (&section.data, !section.relocations.is_empty())
        };
        let takes_address = self.function.instructions().any(|it| takes_counter(it.opcode()));
        let here = |offset: usize, distance: i64| (offset as u64).wrapping_add_signed(distance);
        let relocation = |offset: usize| symbols.places.relocation_at((id, offset as u64));
        let (mut tracker, mut found) = (Tracker::default(), Vec::new());
        for inst in self.function.instructions() {
            let (offset, held) = (offset_of(inst) as usize, inst.instruction());
            let may_be_relocated = has_relocations && held.literal().is_some();
            if !(takes_address || may_be_relocated || held.branch_offset().is_some()) {
                continue;
            }
            let Ok(instruction) = arch.decode(&code[offset..]) else { continue };
            if let Some(distance) = instruction.branch_offset() {
                let aim = relocation(offset).map(|it| symbols.aim(it, 0));
                found.push((offset, aim.unwrap_or(Aim::At((id, here(offset, distance)))), ""));
            }
            if let Some(filled) =
                instruction.literal().and_then(|it| relocation(offset + it.offset))
            {
                found.push((offset, symbols.aim(filled, 0), suffix(filled.kind.0.part)));
            }
            tracker.step(offset, &instruction, &mut |finding| {
                let Finding::Literal { site, anchor, distance } = finding else { return };
                let bias = site.offset() as i64 - anchor.end as i64 - site.added;
                let aim = relocation(site.offset()).filter(|_| !site.is_inline());
                let aim = aim.map(|it| symbols.aim(it, bias));
                let aim = aim.unwrap_or(Aim::At((id, here(anchor.end, distance))));
                // The constant that goes with a relocated half says nothing.
                found.extend((!site.is_inline()).then_some((
                    site.instruction,
                    aim,
                    suffix(site.part),
                )));
            });
        }
        // Of two readings of one literal, the tracker's is the later and the better.
        let found: BTreeMap<_, _> = found.into_iter().map(|it| (it.0, (it.1, it.2))).collect();
        for (offset, (aim, suffix)) in found {
            let goal = self.goal(aim, symbols);
            self.references.insert(offset as u32, Reference { goal, suffix });
        }
    }

    fn goal(&mut self, aim: Aim<'_>, symbols: &Symbols<'_>) -> Goal {
        let own = u64::from(self.start.offset)..u64::from(self.end);
        match aim {
            Aim::At(at) if at.0 == spot(self.start).0 && own.contains(&at.1) => {
                let names = symbols.places.symbols_at(at).map(|(_, symbol)| &symbol.name);
                let named = names.min_by_key(|&name| *name == self.function.name);
                let name = named.cloned().unwrap_or_else(|| plain_label(at.1 as u32));
                self.labels.insert(at.1 as u32, name);
                Goal::Within(at.1 as u32)
            }
            Aim::At(at) => {
                self.outside.insert(Some(at));
                Goal::Outside(symbols.describe(at))
            }
            Aim::Symbol(name, addend) => {
                self.outside.insert(None);
                Goal::Outside(plus(name, addend))
            }
        }
    }

    /// The IR knows no relocations, and so takes their blank distances to lead into the routine.
    fn name_outside_goals(&mut self) {
        if self.outside.is_empty() {
            return;
        }
        for inst in self.function.items_mut().filter_map(Item::inst_mut) {
            if let Some(Reference { goal: Goal::Outside(_), .. }) =
                self.references.get(&offset_of(inst))
            {
                *inst = inst.clone().with_symbol("outside");
            }
        }
        self.function.blocks.iter_mut().for_each(|block| block.successors.clear());
        self.function.split_blocks();
    }

    pub fn address(&self, offset: u32) -> u64 {
        self.base.wrapping_add(offset.into())
    }

    /// Where `block` starts, or where it would if it held anything.
    pub fn block_offset(&self, block: usize) -> u32 {
        let mut items = self.function.blocks[block..].iter().flat_map(|it| &it.items);
        items.find_map(address_of).map_or(self.end, |it| it.offset)
    }

    /// What a listing calls the place at `offset`.
    pub fn label(&self, offset: u32) -> String {
        self.label_at(offset).map_or_else(|| plain_label(offset), String::from)
    }

    /// The label there, if anything refers to the place.
    pub fn label_at(&self, offset: u32) -> Option<&str> {
        self.labels.get(&offset).map(|it| &**it)
    }

    pub fn labels(&self) -> impl Iterator<Item = (u32, &str)> {
        self.labels.iter().map(|(&offset, name)| (offset, &**name))
    }

    pub fn reference(&self, inst: &Inst) -> Option<&Reference> {
        let instruction = inst.instruction();
        let may_refer = instruction.branch_offset().is_some() || instruction.literal().is_some();
        may_refer.then(|| self.references.get(&offset_of(inst)))?
    }

    /// Its lines, each with its offset.
    pub fn lines(&self) -> impl Iterator<Item = (u32, Line<'_>)> {
        let mut labels = self.labels().peekable();
        let lines = self.function.items().filter_map(|item| match item {
            Item::Inst(inst) => Some((offset_of(inst), Line::Inst(inst))),
            Item::Directive(data) => Some((data.origin.address?.offset, Line::Data(&data.text))),
            _ => None,
        });
        lines.flat_map(move |(offset, line)| {
            // One that points into an instruction has no line.
            while labels.next_if(|it| it.0 < offset).is_some() {}
            let label = labels.next_if(|it| it.0 == offset);
            label.map(|(_, name)| (offset, Line::Label(name))).into_iter().chain([(offset, line)])
        })
    }

    /// The assembly of `inst`, in which `label` names the places in the routine.
    pub fn text(&self, inst: &Inst, label: impl Fn(u32) -> String) -> String {
        let Some(Reference { goal, suffix }) = self.reference(inst) else {
            return inst.to_string();
        };
        let name = match goal {
            Goal::Within(offset) => label(*offset),
            Goal::Outside(name) => name.clone(),
        };
        // A name can be longer than a line of assembly may be.
        inst.clone().with_symbol(STAND_IN).to_string().replacen(
            STAND_IN,
            &format!("{}{suffix}", Plain(&name)),
            1,
        )
    }
}

/// No instruction has this in its text.
const STAND_IN: &str = "$goal";

/// What a listing calls a place that has no symbol.
fn plain_label(offset: u32) -> String {
    format!(".L{offset:x}")
}

fn suffix(part: RelocationPart) -> &'static str {
    match part {
        RelocationPart::Whole | RelocationPart::Low => "",
        RelocationPart::High => "@hi",
    }
}

fn plus(name: &str, addend: i64) -> String {
    if addend == 0 { name.into() } else { format!("{name}{addend:+}") }
}

/// Drops what fills the room after the last instruction that can run.
fn drop_padding(function: &mut Function, is_zero: impl Fn(u32) -> bool) {
    let is_filler = |item: &Item| {
        let is_idle =
            |inst: &Inst| inst.is(Class::End) || inst.is(Class::Hint) || inst.role() == Some("nop");
        item.inst().is_some_and(is_idle) || address_of(item).is_some_and(|it| is_zero(it.offset))
    };
    let mut last = None;
    'search: for (block, items) in function.blocks.iter().enumerate().rev() {
        for (index, item) in items.items.iter().enumerate().rev() {
            if item.inst().is_some_and(|it| !it.falls_through()) {
                last = Some((block, index));
            }
            if !is_filler(item) {
                break 'search;
            }
        }
    }
    if let Some((block, index)) = last {
        function.blocks.truncate(block + 1);
        function.blocks[block].items.truncate(index + 1);
    }
}

/// What a distance or a relocation leads to.
enum Aim<'a> {
    At(Spot),
    /// One with no place in the object, and an addend.
    Symbol(&'a str, i64),
}

struct Symbols<'a> {
    object: &'a Object,
    places: Places<'a>,
    /// Those that a file keeps, and that so are the same in a source and in its object.
    lasting: BTreeMap<Spot, &'a str>,
}

impl<'a> Symbols<'a> {
    fn new(object: &'a Object) -> Self {
        let mut lasting = BTreeMap::new();
        for symbol in object.symbols.iter().filter(|it| !it.is_temporary()) {
            if let Place::Section(section, offset) = symbol.place {
                let name = lasting.entry((section, offset)).or_insert(&*symbol.name);
                *name = (*name).min(&*symbol.name);
            }
        }
        Self { object, places: Places::new(object), lasting }
    }

    /// `bias` is the part of the addend that makes up for where the distance counts from.
    fn aim(&self, relocation: &Relocation, bias: i64) -> Aim<'a> {
        let (symbol, addend) =
            (&self.object[relocation.symbol], relocation.addend.wrapping_sub(bias));
        match symbol.place {
            Place::Section(section, offset) => {
                Aim::At((section, offset.wrapping_add_signed(addend)))
            }
            _ => Aim::Symbol(&symbol.name, addend),
        }
    }

    /// A place by the symbol before it, or else by its section.
    fn describe(&self, (section, offset): Spot) -> String {
        let before = self.lasting.range((section, 0)..=(section, offset)).next_back();
        let (name, from) = before.map_or((&*self.object[section].name, 0), |(at, it)| (*it, at.1));
        plus(name, (offset - from).cast_signed())
    }
}
