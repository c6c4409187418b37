//! The compilation unit through which a debugger finds the lines of a hand-written source.

use gimli::constants::*;

use super::writer::{ADDRESS, OFFSET, Writer};
use crate::object::places::Spot;
use crate::object::{Section, SectionId};

pub const INFO: &str = ".debug_info";
pub const ABBREVIATIONS: &str = ".debug_abbrev";
pub const RANGES: &str = ".debug_ranges";

const PRODUCER: &str = concat!("isaform ", env!("CARGO_PKG_VERSION"));

/// A unit with no children. Each spot is where that part starts.
pub struct Unit<'a> {
    pub name: &'a str,
    pub directory: &'a str,
    pub lines: Spot,
    pub abbreviations: Spot,
    pub ranges: Spot,
}

/// The attributes of the unit, in the order that [`Unit::write`] has them.
const ATTRIBUTES: [(DwAt, DwForm); 7] = [
    (DW_AT_stmt_list, DW_FORM_sec_offset),
    (DW_AT_low_pc, DW_FORM_addr),
    (DW_AT_ranges, DW_FORM_sec_offset),
    (DW_AT_name, DW_FORM_string),
    (DW_AT_comp_dir, DW_FORM_string),
    (DW_AT_producer, DW_FORM_string),
    (DW_AT_language, DW_FORM_data2),
];

impl Unit<'_> {
    pub fn write(&self, out: &mut Writer) {
        out.with_length(|out| {
            out.number(4, 2).pointer(self.abbreviations, OFFSET).byte(ADDRESS).byte(1);
            out.pointer(self.lines, OFFSET).number(0, ADDRESS).pointer(self.ranges, OFFSET);
            for text in [self.name, self.directory, PRODUCER] {
                out.string(text.as_bytes());
            }
            out.number(DW_LANG_Mips_Assembler.0.into(), 2);
        });
    }
}

pub fn write_abbreviations(out: &mut Writer) {
    out.byte(1).unsigned(DW_TAG_compile_unit.0).byte(DW_CHILDREN_no.0);
    ATTRIBUTES.iter().for_each(|(name, form)| _ = out.unsigned(name.0).unsigned(form.0));
    out.bytes(&[0; 3]);
}

/// The unit covers the whole of each of `sections`.
pub fn write_ranges(all: &[Section], sections: impl Iterator<Item = SectionId>, out: &mut Writer) {
    for id in sections {
        out.pointer((id, 0), ADDRESS).pointer((id, all[id.0].size()), ADDRESS);
    }
    out.number(0, ADDRESS).number(0, ADDRESS);
}
