//! Machine code as a module, for analysis.

use alloc::collections::BTreeMap;
use alloc::string::ToString;

use super::origin::Extent;
use super::{Address, Directive, Function, Inst, Item, Label, Module, Origin};
use crate::object::{Object, Place, SectionId, SymbolKind};
use crate::{Arch, Instruction};

/// A function that starts somewhere in a section.
struct Start<'a> {
    name: &'a str,
    arch: &'static Arch,
    /// Zero if it goes on to the next.
    size: usize,
}

impl Module {
    /// One function of these instructions. Each branch among them gets a label.
    pub fn from_instructions(instructions: impl IntoIterator<Item = Instruction>) -> Self {
        let mut offset = 0;
        let items = instructions.into_iter().map(|instruction| {
            let mut inst = Inst::new(instruction);
            inst.origin.address = Some(Address { section: 0, offset });
            offset += instruction.len() as u32;
            inst.into()
        });
        Self::new([Function::new("", items.collect())].into()).with_flow()
    }

    /// One function of bare code. What does not decode becomes a directive.
    pub fn from_code(arch: &'static Arch, code: &[u8]) -> Self {
        let items = decode(arch, code, Address { section: 0, offset: 0 }).collect();
        let mut module = Self::new([Function::new("", items)].into());
        module.sources.sections.push(("the code".into(), 0));
        module.with_flow()
    }

    /// A function for each kernel and function symbol of `object`, or for each section of code
    /// that has none. It is for analysis: data, descriptors and relocations are left out.
    pub fn from_object(object: &Object) -> Self {
        let mut module = Self::default();
        module.sources.read_object(object);
        module.sources.is_partial = true;
        for (id, section) in object.sections() {
            module.sources.sections.push((section.name.clone(), section.address.unwrap_or(0)));
            let starts = if section.is_code() { starts(object, id) } else { BTreeMap::new() };
            let ends = starts.keys().skip(1).copied().chain([section.data.len()]);
            for ((&offset, start), next) in starts.iter().zip(ends) {
                let end = if start.size == 0 { next } else { offset.saturating_add(start.size) };
                let Some(code) = section.data.get(offset..end.min(next)) else { continue };
                let at = Address { section: id.0 as u32, offset: offset as u32 };
                let label = (!start.name.is_empty()).then(|| Item::Label(Label::new(start.name)));
                let items = label.into_iter().chain(decode(start.arch, code, at));
                module.functions.push(Function::new(start.name, items.collect()));
            }
        }
        module.with_flow()
    }

    fn with_flow(mut self) -> Self {
        self.label_branches();
        self.settle();
        self
    }
}

fn starts(object: &Object, section: SectionId) -> BTreeMap<usize, Start<'_>> {
    let arch = object.target.arch();
    let mut starts = BTreeMap::new();
    for (_, symbol) in object.symbols().filter(|(_, it)| it.kind == SymbolKind::Function) {
        if let Place::Section(id, offset) = symbol.place
            && id == section
        {
            let start = Start { name: &symbol.name, arch, size: symbol.size as usize };
            starts.entry(offset as usize).or_insert(start);
        }
    }
    for kernel in object.entry_points().into_iter().filter(|kernel| kernel.section == section) {
        let start = Start { name: kernel.name, arch: kernel.arch, size: kernel.range.len() };
        starts.insert(kernel.range.start, start);
    }
    if starts.is_empty() {
        starts.insert(0, Start { name: "", arch, size: 0 });
    }
    starts
}

fn decode(arch: &'static Arch, code: &[u8], start: Address) -> impl Iterator<Item = Item> {
    arch.decoder(code).map(move |decoded| {
        let origin = Origin { address: start.plus(decoded.offset as i64), ..Origin::default() };
        match decoded.instruction.map(Inst::new) {
            Some(mut inst) => {
                inst.origin = origin;
                inst.into()
            }
            None => {
                let origin = Origin { extent: Extent::Bytes(decoded.bytes.len() as u32), ..origin };
                Item::Directive(Directive { text: decoded.to_string(), origin })
            }
        }
    })
}
