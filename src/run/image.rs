//! An object as it lies in memory, with its relocations applied.

use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;

use super::{Buffer, Fault, Memory};
use crate::object::{Object, Place, SectionFlags, SectionId, SymbolId};
use crate::table::RelocationValue;

/// The size of an entry of the global offset table.
const POINTER: u64 = 8;
/// The most bytes that an object may take in memory.
const MAX_SIZE: u64 = 1 << 32;

pub(crate) struct Image {
    pub buffer: Buffer,
    pub writable: Vec<Range<usize>>,
    pub(super) code: Vec<Code>,
    /// By section.
    offsets: Vec<u64>,
}

pub(super) struct Code {
    pub section: SectionId,
    pub address: u64,
    pub bytes: Vec<u8>,
}

impl Image {
    pub fn of_code(code: &[u8]) -> Result<Self, Fault> {
        let section = Code { section: SectionId(0), address: Memory::FIRST, bytes: code.into() };
        Ok(Self {
            buffer: Buffer::from_bytes(code)?,
            writable: Vec::new(),
            code: [section].into(),
            offsets: [0].into(),
        })
    }

    /// Sections that have been linked stay where they are, since code may count on their distances.
    pub fn of_object(object: &Object) -> Result<Self, Fault> {
        let loaded = || object.sections().filter(|it| it.1.is_loaded());
        let ends = loaded().filter_map(|(_, it)| Some(it.address?.saturating_add(it.size())));
        let mut end = ends.max().unwrap_or(0).min(MAX_SIZE);
        let mut reserve = |size: u64, align: u64| {
            let start = end.next_multiple_of(align.clamp(1, MAX_SIZE));
            end = start.saturating_add(size).min(MAX_SIZE);
            start
        };
        let (mut offsets, mut writable) = (alloc::vec![0; object.sections.len()], Vec::new());
        for (id, section) in loaded() {
            let start = section.address.unwrap_or_else(|| reserve(section.size(), section.align));
            offsets[id.0] = start;
            if section.flags.contains(SectionFlags::WRITE) {
                writable.push(start as usize..start.saturating_add(section.size()) as usize);
            }
        }
        let mut address_of = |symbol: &crate::object::Symbol| match symbol.place {
            Place::Section(id, offset) => {
                Some(Memory::FIRST.wrapping_add(offsets[id.0]).wrapping_add(offset))
            }
            Place::Absolute(value) => Some(value),
            Place::Common { align } => {
                let start = reserve(symbol.size, align);
                writable.push(start as usize..start.saturating_add(symbol.size) as usize);
                Some(Memory::FIRST + start)
            }
            _ => None,
        };
        let symbols: Vec<_> = object.symbols.iter().map(&mut address_of).collect();
        let table = reserve(POINTER * symbols.len() as u64, POINTER);
        if end == MAX_SIZE {
            return Err(Fault::launch("this object takes 4 GiB of memory or more"));
        }
        let mut image =
            Self { buffer: Buffer::zeroed(end as usize)?, writable, code: Vec::new(), offsets };
        for (id, section) in loaded() {
            let bytes = image.relocated(object, id, &symbols, table)?;
            image.buffer.fill(image.offsets[id.0] as usize, &bytes);
            let address = image.address(id);
            image.code.extend(section.is_code().then_some(Code { section: id, address, bytes }));
        }
        Ok(image)
    }

    /// The bytes of a section. `table` is the offset of a global offset table with every symbol.
    fn relocated(
        &self,
        object: &Object,
        id: SectionId,
        symbols: &[Option<u64>],
        table: u64,
    ) -> Result<Vec<u8>, Fault> {
        let mut bytes = object[id].data.clone();
        for relocation in &object[id].relocations {
            let SymbolId(index) = relocation.symbol;
            let missing = || {
                Fault::launch(format!(
                    "`{}` is not defined in this object",
                    object.symbols[index].name
                ))
            };
            let mut target = symbols[index].ok_or_else(missing)?;
            if relocation.kind.0.value == RelocationValue::Got {
                let entry = table + POINTER * index as u64;
                self.buffer.fill(entry as usize, &target.to_le_bytes());
                target = Memory::FIRST + entry;
            }
            let field = bytes.get_mut(relocation.offset as usize..).unwrap_or_default();
            let (place, target) = (
                self.address(id).wrapping_add(relocation.offset),
                target.wrapping_add_signed(relocation.addend),
            );
            relocation
                .kind
                .apply(object.target.arch(), field, place, target)
                .map_err(Fault::launch)?;
        }
        Ok(bytes)
    }

    pub fn address(&self, section: SectionId) -> u64 {
        Memory::FIRST + self.offsets[section.0]
    }
}
