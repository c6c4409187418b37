//! Gives back what assembling and linking hid: references that became numbers, and the edition.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::pc_relative::{Finding, Site, Tracker};
use super::places::{AddressMap, Contents, Places, Spot};
use super::platform::CodeOffset;
use super::{
    Binding, Object, Place, Relocation, RelocationKind, SectionFlags, SectionId, Symbol, Visibility,
};
use crate::table::{RelocationPart, RelocationValue};

/// Some bytes that hold a distance to somewhere.
struct Reference {
    /// What is added to the target, since the distance is not counted from those bytes.
    bias: i64,
    /// The relocation that it was, and its target, if it has been linked.
    linked: Option<(RelocationKind, Spot)>,
}

/// Gives the target the edition that the code shows, or else the one that the notes name.
pub fn edition(object: &mut Object) {
    let target = object.target;
    let mut code = object.sections.iter().filter(|section| section.is_code());
    let named = || target.platform().arch_in_notes(object).filter(|it| !it.is_in_usual_edition());
    let shown = code.find_map(|section| target.arch().edition_of(&section.data)).or_else(named);
    if let Some(Ok(target)) = shown.and_then(|it| it.edition()).map(|it| target.with_encodings(it))
    {
        object.target = target;
    }
}

/// Makes each reference a relocation whose symbol is at the very place that is meant.
pub fn references(object: &mut Object) {
    let (places, map) = (Places::new(object), AddressMap::new(object));
    let mut references: BTreeMap<_, _> = entry_offsets(object, &map).collect();
    for (id, section) in object.sections().filter(|(_, section)| section.is_code()) {
        let has_references = section.address.is_some() || !section.relocations.is_empty();
        if has_references && !object.target.is_plain() {
            in_code(object, id, &places, &map, &mut references);
        }
    }
    let linked = references.iter().filter(|(spot, _)| places.relocation_at(**spot).is_none());
    let linked = linked.filter_map(|(&spot, reference)| {
        let (kind, target) = reference.linked?;
        // A name that another object may take over would not mean this place.
        let is_fixed =
            |it: &Symbol| it.binding == Binding::Local || it.visibility != Visibility::Default;
        let name = places.symbols_at(target).find(|(_, symbol)| is_fixed(symbol));
        Some((spot, kind, reference.bias, target, name.map(|(id, _)| id)))
    });
    let linked: Vec<_> = linked.collect();

    for id in (0..object.sections.len()).map(SectionId) {
        for index in 0..object[id].relocations.len() {
            let relocation = object[id].relocations[index];
            let bias = references.get(&(id, relocation.offset)).map_or(0, |it| it.bias);
            object[id].relocations[index] = aimed(object, relocation, bias);
        }
    }
    for ((id, offset), kind, addend, (section, at), name) in linked {
        let symbol =
            name.unwrap_or_else(|| object.add_symbol(Symbol::new("", Place::Section(section, at))));
        object[id].relocations.push(Relocation { offset, kind, symbol, addend });
    }
}

/// Rewrites `section + addend` to refer to a symbol at the very place that is meant.
fn aimed(object: &mut Object, relocation: Relocation, bias: i64) -> Relocation {
    let (symbol, offset) = (&object[relocation.symbol], relocation.addend.wrapping_sub(bias));
    match symbol.place {
        Place::Section(id, 0)
            if symbol.name.is_empty()
                && relocation.kind.0.value != RelocationValue::Got
                && (!relocation.kind.0.keeps_symbol
                    || object[id].flags.contains(SectionFlags::MERGE))
                && (1..=object[id].size()).contains(&offset.cast_unsigned()) =>
        {
            let symbol =
                object.add_symbol(Symbol::new("", Place::Section(id, offset.cast_unsigned())));
            Relocation { symbol, addend: bias, ..relocation }
        }
        _ => relocation,
    }
}

fn entry_offsets<'a>(
    object: &'a Object,
    map: &'a AddressMap,
) -> impl Iterator<Item = (Spot, Reference)> + 'a {
    let fields = object.target.platform().code_offsets(object).into_iter();
    fields.map(move |CodeOffset { record: (id, offset), field, distance }| {
        let kind = object.target.plain_relocation(field.len(), true);
        let address = object[id].address.map(|start| (start + offset).wrapping_add(distance));
        let target = address.and_then(|it| map.find(it)).filter(|&(id, _)| object[id].is_code());
        let bias = field.start;
        ((id, offset + bias as u64), Reference { bias: bias as i64, linked: kind.zip(target) })
    })
}

fn in_code(
    object: &Object,
    id: SectionId,
    places: &Places<'_>,
    map: &AddressMap,
    references: &mut BTreeMap<Spot, Reference>,
) {
    let mut found = |finding| {
        let Finding::Literal { site, anchor, distance } = finding else { return };
        if site.is_inline() {
            return;
        }
        let address = |start: u64| (start + anchor.end as u64).wrapping_add_signed(distance);
        // A distance within the section does not depend on the layout.
        let target =
            object[id].address.and_then(|start| map.find(address(start))).filter(|it| it.0 != id);
        let bias = site.offset() as i64 - anchor.end as i64 - site.added;
        let linked = kind_for(object, &site).zip(target);
        references.insert((id, site.offset() as u64), Reference { bias, linked });
    };
    for (range, _) in places.regions(id).into_iter().filter(|(_, holds)| *holds == Contents::Code) {
        let mut tracker = Tracker::default();
        for decoded in object.target.arch().decoder(&object[id].data[range.clone()]) {
            if let Some(instruction) = &decoded.instruction {
                tracker.step(range.start + decoded.offset, instruction, &mut found);
            }
        }
    }
}

fn kind_for(object: &Object, site: &Site) -> Option<RelocationKind> {
    let find =
        |part| object.target.relocation_of(RelocationValue::Relative, part, site.literal.size);
    find(site.part)
        .or_else(|| find(RelocationPart::Whole).filter(|_| site.part == RelocationPart::Low))
}
