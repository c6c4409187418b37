//! Reads the relocations of an ELF file, with addends in their entries or in the relocated bytes.

use alloc::format;

use object::read::elf::{Crel, FileHeader, SectionHeader};
use object::{Endianness, elf};

use super::read::{Reader, Symbols, malformed, symbol_at};
use crate::object::places::{AddressMap, Spot};
use crate::object::{Place, Relocation, RelocationKind, Symbol, error};
use crate::table::RelocationValue;
use crate::{Error, ErrorKind, Result};

impl<Elf: FileHeader<Endian = Endianness>> Reader<'_, Elf> {
    /// Whether a section of this kind holds no relocations, or holds them in a form that is read.
    pub fn can_read(&self, kind: elf::SectionType) -> bool {
        match kind {
            elf::SHT_REL => !self.object.target.format.elf.has_addends,
            // The pointers that it lists hold their addresses.
            elf::SHT_RELR => self.may_stay_numbers(),
            _ => kind != elf::SHT_CREL,
        }
    }

    /// Whether the file is only to be looked at, since nothing here could link it again.
    fn may_stay_numbers(&self) -> bool {
        self.is_linked && self.object.target.is_plain()
    }

    pub fn read_relocations(&mut self, symbols: &Symbols) -> Result<()> {
        let (endian, map) = (self.endian, AddressMap::new(&self.object));
        let is_swapped = self.object.target.encoder().is_mips64el();
        for table in self.table.iter() {
            // Those that a linker was told to keep have been applied already.
            if self.is_linked && table.sh_flags(endian).0 & elf::SHF_ALLOC.0 == 0 {
                continue;
            }
            let with =
                table.rela(endian, self.bytes).map_err(malformed)?.map_or(&[][..], |it| it.0);
            let without =
                table.rel(endian, self.bytes).map_err(malformed)?.map_or(&[][..], |it| it.0);
            if with.is_empty() && without.is_empty() {
                continue;
            }
            self.take(table.data(endian, self.bytes))?;
            let entries = with.iter().map(|it| Crel::from_rela(it, endian, is_swapped));
            let entries = entries.chain(without.iter().map(|it| Crel::from_rel(it, endian)));
            for entry in entries.filter(|entry| entry.r_type.0 != 0) {
                let spot = match self.is_linked {
                    true => map.find(entry.r_offset),
                    false => self.section(table.info_link(endian)).map(|id| (id, entry.r_offset)),
                };
                if !self.may_stay_numbers() || self.is_pointer(&entry, spot, symbols) {
                    self.add_relocation(&entry, !with.is_empty(), spot, symbols, &map)?;
                }
            }
        }
        Ok(())
    }

    /// Whether a loader's relocation makes a pointer in data, which a source can spell.
    fn is_pointer(&self, entry: &Crel, spot: Option<Spot>, symbols: &Symbols) -> bool {
        let value = self.object.target.relocation_numbered(entry.r_type.0).map(|it| it.0.value);
        matches!(value, Some(RelocationValue::Absolute | RelocationValue::LoadBase))
            && self.pointer().is_some()
            && spot.is_some_and(|(id, _)| !self.object[id].is_code())
            && (entry.r_sym == 0 || symbol_at(symbols, entry.r_sym).is_ok())
    }

    fn pointer(&self) -> Option<RelocationKind> {
        let target = &self.object.target;
        target.plain_relocation(target.format.elf.address_size.into(), false)
    }

    fn add_relocation(
        &mut self,
        entry: &Crel,
        has_addend: bool,
        spot: Option<Spot>,
        symbols: &Symbols,
        map: &AddressMap,
    ) -> Result<()> {
        let outside =
            || malformed(format!("the relocation at {:#x} is in no section", entry.r_offset));
        let (target, (id, offset)) = (self.object.target, spot.ok_or_else(outside)?);
        let unknown = || self.unknown_relocation(entry.r_type.0);
        let own = target.relocation_numbered(entry.r_type.0).ok_or_else(unknown)?;
        let is_from_base = own.0.value == RelocationValue::LoadBase;
        let kind = if is_from_base { self.pointer().ok_or_else(unknown)? } else { own };

        let bytes = usize::try_from(offset).ok().and_then(|at| self.object[id].data.get_mut(at..));
        let bytes = bytes.filter(|bytes| bytes.len() >= kind.size()).ok_or_else(outside)?;
        let mut addend = match has_addend {
            true => entry.r_addend,
            false => own.take_addend(target.arch().byte_order(), bytes),
        };
        let symbol = match entry.r_sym {
            0 if is_from_base => {
                let unused = 64 - 8 * u32::from(target.format.elf.address_size);
                let address = core::mem::take(&mut addend).cast_unsigned() << unused >> unused;
                let outside = || malformed(format!("a pointer to {address:#x} is in no section"));
                let (id, at) = map.nearest(address).ok_or_else(outside)?;
                self.object.add_symbol(Symbol::new("", Place::Section(id, at)))
            }
            0 => self.object.add_symbol(Symbol::new("", Place::Absolute(0))),
            index => symbol_at(symbols, index)?,
        };
        self.object[id].relocations.push(Relocation { offset, kind, symbol, addend });
        Ok(())
    }

    fn unknown_relocation(&self, number: u32) -> Error {
        let message = format!("relocation type {number} is unknown");
        match self.object.target.is_plain() {
            true => error(ErrorKind::UnknownName, message)
                .with_help("give its name and number in `[elf.relocations]`"),
            false => malformed(message),
        }
    }
}
