//! Finds what is at a place or an address in an object.

use alloc::vec::Vec;
use core::ops::Range;

use super::{
    Binding, Object, Place, Relocation, Section, SectionFlags, SectionId, Symbol, SymbolId,
    SymbolKind,
};

/// A section, and an offset in it.
pub type Spot = (SectionId, u64);

/// An object's named symbols and its relocations, in the order of their places.
pub struct Places<'a> {
    object: &'a Object,
    symbols: Vec<(Spot, SymbolId)>,
    relocations: Vec<(Spot, &'a Relocation)>,
}

/// What a part of a code section holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Code,
    Data,
    /// The record that starts a kernel which has no descriptor.
    Header,
}

impl<'a> Places<'a> {
    pub fn new(object: &'a Object) -> Self {
        let symbols = object.symbols().filter_map(|(id, symbol)| match symbol.place {
            Place::Section(section, offset) if !symbol.name.is_empty() => {
                Some(((section, offset), id))
            }
            _ => None,
        });
        let relocations = object.sections().flat_map(|(id, section)| {
            section.relocations.iter().map(move |relocation| ((id, relocation.offset), relocation))
        });
        let (mut symbols, mut relocations): (Vec<_>, Vec<_>) =
            (symbols.collect(), relocations.collect());
        symbols.sort();
        relocations.sort_by_key(|&(spot, _)| spot);
        Self { object, symbols, relocations }
    }

    /// The symbols of a section from an offset on, each with its offset.
    pub fn symbols_from(&self, from: Spot) -> impl Iterator<Item = (u64, SymbolId, &'a Symbol)> {
        let rest = &self.symbols[self.symbols.partition_point(|it| it.0 < from)..];
        let own = rest.iter().take_while(move |((section, _), _)| *section == from.0);
        own.map(|&((_, offset), id)| (offset, id, &self.object[id]))
    }

    pub fn symbols_at(&self, spot: Spot) -> impl Iterator<Item = (SymbolId, &'a Symbol)> {
        self.symbols_from(spot).take_while(move |it| it.0 == spot.1).map(|(_, id, it)| (id, it))
    }

    pub fn relocation_at(&self, spot: Spot) -> Option<&'a Relocation> {
        let index = self.relocations.binary_search_by_key(&spot, |it| it.0).ok()?;
        Some(self.relocations[index].1)
    }

    /// Cuts a code section where its symbols say that a function or some data starts.
    pub fn regions(&self, id: SectionId) -> Vec<(Range<usize>, Contents)> {
        let length = self.object[id].data.len();
        let header_size = self.object.target.platform().header_size(self.object);
        let mut starts = Vec::from([(0, Contents::Code, 0)]);
        for (offset, _, symbol) in self.symbols_from((id, 0)).filter(|it| it.0 < length as u64) {
            let (holds, size) = match symbol.kind {
                SymbolKind::Object => (Contents::Data, symbol.size),
                SymbolKind::Kernel if header_size != 0 => (Contents::Header, header_size),
                _ if starts_function(symbol) => (Contents::Code, 0),
                _ => continue,
            };
            starts.push((offset as usize, holds, size));
        }
        let ends = starts.iter().skip(1).map(|it| it.0).chain([length]);
        let regions = starts.iter().zip(ends).flat_map(|(&(start, holds, size), end)| {
            let own_end =
                if size == 0 { end } else { end.min(start.saturating_add(size as usize)) };
            [(start..own_end, holds), (own_end..end, Contents::Code)]
        });
        regions.filter(|(range, _)| !range.is_empty()).collect()
    }
}

/// Whether a symbol in code is more than a label within a function.
pub fn starts_function(symbol: &Symbol) -> bool {
    symbol.kind != SymbolKind::None || symbol.binding != Binding::Local
}

/// The sections of a linked object, by address.
pub struct AddressMap(Vec<(Range<u64>, SectionId)>);

impl AddressMap {
    pub fn new(object: &Object) -> Self {
        // The zeros of each thread take no addresses, so they overlap the section after them.
        let takes_room =
            |it: &Section| it.reserved == 0 || !it.flags.contains(SectionFlags::THREAD_LOCAL);
        let placed = object.sections().filter(|it| takes_room(it.1)).filter_map(|(id, section)| {
            section.address.map(|start| (start..start.saturating_add(section.size()), id))
        });
        let mut placed: Vec<_> = placed.collect();
        placed.sort_by_key(|(range, _)| (range.start, range.end));
        Self(placed)
    }

    fn last_before(&self, address: u64) -> Option<&(Range<u64>, SectionId)> {
        self.0[..self.0.partition_point(|(range, _)| range.start <= address)].last()
    }

    /// The place at `address`, which may be the end of a section.
    pub fn find(&self, address: u64) -> Option<Spot> {
        let (range, id) = self.last_before(address).filter(|(range, _)| address <= range.end)?;
        Some((*id, address - range.start))
    }

    /// `address` counted from a section, even if it lies outside them all.
    pub fn nearest(&self, address: u64) -> Option<Spot> {
        let (range, id) = self.last_before(address).or(self.0.first())?;
        Some((*id, address.wrapping_sub(range.start)))
    }
}
