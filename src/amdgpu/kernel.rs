//! The kernels of an object: their code, descriptors and metadata.

use alloc::format;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use super::Metadata;
use crate::high_bits::HighBits;
use crate::layout::{Record, RecordField, RecordLayout};
use crate::object::places::{Places, Spot, starts_function};
use crate::object::{Object, Place, SectionId, Symbol, SymbolId, SymbolKind, error};
use crate::{Arch, Decoder, ErrorKind, RegisterFile, Result};

/// The keys of [`MetadataSchema`](crate::table::MetadataSchema), for definitions that have none.
const USUAL_KEYS: (&str, &str) = ("amdhsa.kernels", ".symbol");

/// An entry point of an object, with the record that tells a runtime how to launch it.
#[derive(Clone)]
pub struct Kernel<'a> {
    object: &'a Object,
    name: &'a str,
    symbol: SymbolId,
    descriptor: Record,
    section: SectionId,
    range: Range<usize>,
}

/// A set of registers of which a kernel's code names more than its descriptor asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Excess {
    /// Which set.
    pub file: &'static RegisterFile,
    /// One more than the highest that the code names.
    pub used: u64,
    /// How many the descriptor asks for.
    pub declared: u64,
}

/// A symbol that is named as a descriptor, and the record there.
pub(super) struct Descriptor<'a> {
    kernel: &'a str,
    pub symbol: SymbolId,
    pub spot: Spot,
    pub record: Record,
    pub entry: RecordField,
}

impl Object {
    /// Its kernels, in the order of their code.
    pub fn kernels(&self) -> Vec<Kernel<'_>> {
        let places = Places::new(self);
        let kernel = |name, symbol, descriptor, (section, start): Spot| {
            let length = Some(&self[section]).filter(|it| it.is_code())?.data.len() as u64;
            let sizes = places.symbols_at((section, start)).map(|(_, symbol)| symbol.size);
            let mut later = places.symbols_from((section, start.checked_add(1)?));
            let end = match sizes.max() {
                Some(size @ 1..) => start.saturating_add(size),
                _ => later.find(|it| starts_function(it.2)).map_or(length, |it| it.0),
            };
            let range = start as usize..end.min(length) as usize;
            (start <= length).then_some(Kernel {
                object: self,
                name,
                symbol,
                descriptor,
                section,
                range,
            })
        };
        let described = self.descriptors().filter_map(|it| {
            let at = it.entry.byte_offset() as u64;
            let relocation = places.relocation_at((it.spot.0, it.spot.1 + at))?;
            let Place::Section(section, offset) = self[relocation.symbol].place else {
                return None;
            };
            let start = offset.wrapping_add_signed(relocation.addend).wrapping_sub(at);
            kernel(it.kernel, it.symbol, it.record, (section, start))
        });
        let headed = self.symbols().filter(|(_, it)| it.kind == SymbolKind::Kernel);
        let headed = headed.filter_map(|(id, symbol)| {
            let (spot, header) = self.record_at(symbol, self.header_layout()?)?;
            let size = header.as_bytes().len();
            let mut kernel = kernel(&symbol.name, id, header, spot)?;
            kernel.range.start = kernel.range.end.min(kernel.range.start + size);
            Some(kernel)
        });
        let mut kernels: Vec<_> = described.chain(headed).collect();
        kernels.sort_by_key(|kernel| (kernel.section, kernel.range.start));
        kernels
    }

    /// The kernel of this name.
    pub fn kernel(&self, name: &str) -> Option<Kernel<'_>> {
        self.kernels().into_iter().find(|kernel| kernel.name == name)
    }

    /// Replaces the descriptor of the kernel of this name. Its entry offset is filled in on writing.
    pub fn set_descriptor(&mut self, kernel: &str, descriptor: &Record) -> Result<()> {
        let is_like = |it: &Kernel<'_>| core::ptr::eq(it.descriptor.layout(), descriptor.layout());
        let symbol = self.kernel(kernel).filter(is_like).map(|kernel| kernel.symbol);
        let Some(Place::Section(section, offset)) = symbol.map(|id| self[id].place) else {
            let message = format!("no kernel `{kernel}` has a `{}`", descriptor.layout().name());
            return Err(error(ErrorKind::UnknownName, message));
        };
        let bytes = descriptor.as_bytes();
        self[section].data[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    pub(super) fn header_layout(&self) -> Option<&'static RecordLayout> {
        self.target.arch().record(self.target.format.kernels.header)
    }

    pub(super) fn descriptors(&self) -> impl Iterator<Item = Descriptor<'_>> {
        let names = &self.target.format.kernels;
        self.symbols().filter_map(|(id, symbol)| {
            let kernel = symbol.name.strip_suffix(names.suffix)?;
            let layout = self.target.arch().record(names.descriptor)?;
            let (spot, record) = self.record_at(symbol, layout)?;
            Some(Descriptor { kernel, symbol: id, spot, record, entry: layout.field(names.entry)? })
        })
    }

    fn record_at(&self, symbol: &Symbol, layout: &'static RecordLayout) -> Option<(Spot, Record)> {
        let Place::Section(section, offset) = symbol.place else { return None };
        let bytes = self[section].data.get(offset as usize..)?.get(..layout.size())?;
        Some(((section, offset), Record::from_bytes(layout, bytes).ok()?))
    }
}

impl<'a> Kernel<'a> {
    /// The name by which a runtime launches it.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Its kernel descriptor or, in the older style, the header before its code.
    pub fn descriptor(&self) -> &Record {
        &self.descriptor
    }

    /// The symbol at [`Self::descriptor`].
    pub fn symbol(&self) -> SymbolId {
        self.symbol
    }

    /// The processor, in the mode that the descriptor asks for.
    pub fn arch(&self) -> &'static Arch {
        let (arch, names) = (self.object.target.arch(), &self.object.target.format.kernels);
        let field = self.descriptor.layout().field(names.mode_field);
        let mode = field.and_then(|field| names.modes.get(self.descriptor.get(field) as usize));
        mode.and_then(|mode| arch.in_mode(mode)).unwrap_or(arch)
    }

    /// The section that holds its code.
    pub fn section(&self) -> SectionId {
        self.section
    }

    /// Where its code is in that section: to its symbol's end, or else to the next function.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// Its code.
    pub fn code(&self) -> &'a [u8] {
        &self.object[self.section].data[self.range()]
    }

    /// Its instructions, with offsets from its first.
    pub fn instructions(&self) -> Decoder<'a> {
        self.arch().decoder(self.code())
    }

    /// Its entry in `metadata`, which is [the object's](Object::metadata).
    pub fn metadata<'m>(&self, metadata: &'m Metadata) -> Option<&'m Metadata> {
        let symbol = &*self.object[self.symbol].name;
        let schema = self.object.target.format.metadata_schema.as_ref();
        let (list, key) = schema.map_or(USUAL_KEYS, |it| (it.kernels, it.symbol));
        let is_own = |it: &&Metadata| it.get(key).and_then(Metadata::as_str) == Some(symbol);
        metadata.get(list)?.items().iter().find(is_own)
    }

    /// The registers that its code names and its descriptor does not ask for. Calls are not followed.
    pub fn excess_registers(&self) -> Vec<Excess> {
        let arch = self.arch();
        let declared = self.descriptor.declared_registers().filter_map(|(file, declared)| {
            Some(Excess { file: arch.register_file(file)?, used: 0, declared })
        });
        let mut files: Vec<_> = declared.collect();
        let mut high = HighBits::default();
        for instruction in self.instructions().filter_map(|decoded| decoded.instruction) {
            for (name, register) in instruction.named_registers() {
                let Some(file) = files.iter_mut().find(|it| it.file == register.file) else {
                    continue;
                };
                // Finding an operand's high bits is slow, and seldom needed.
                if u64::from(register.indices().end + high.most_added(arch)) > file.declared {
                    let real = high.resolve(&instruction, name, register);
                    file.used = file.used.max(real.indices().end.into());
                }
            }
            high = high.after(&instruction);
        }
        files.retain(|file| file.used > file.declared);
        files
    }
}

impl fmt::Debug for Kernel<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel {:?} at {:#x?}", self.name, self.range)
    }
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, used, declared } = self;
        write!(f, "uses {used} {}s, and its descriptor declares {declared}", file.name())
    }
}
