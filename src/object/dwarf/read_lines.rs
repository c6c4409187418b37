//! Reads the line tables of an object, linked or not, as one table of places in its sections.

use alloc::format;
use alloc::vec::Vec;

use gimli::{AttributeValue, ColumnType, DebugLine, DebugLineOffset, LittleEndian};

use super::lines::{File, LineTable, Loc, Row};
use super::writer::ADDRESS;
use super::{LINE_STRINGS, LINES};
use crate::object::places::{AddressMap, Spot};
use crate::object::{Object, Place, SectionId, error};
use crate::{ErrorKind, Result};

type Bytes<'a> = gimli::EndianSlice<'a, LittleEndian>;

/// Unlinked code gets a made-up address: its section's index, shifted left by this many bits.
const SECTION_SHIFT: u32 = 40;
/// How many times the size of their sections the names of a table may add up to.
const MAX_EXPANSION: usize = 64;

impl Object {
    /// Its line tables as one, and how many they were. The first keeps its file numbers.
    pub(crate) fn line_table(&self) -> Result<Option<(LineTable, usize)>> {
        let section = self.find_section(LINES).filter(|&id| self[id].is_debug());
        let Some(section) = section.filter(|&id| !self[id].data.is_empty()) else {
            return Ok(None);
        };
        let (data, addresses) = (self.with_addresses(section), AddressMap::new(self));
        let strings = self.find_section(LINE_STRINGS).map_or(&[][..], |id| &self[id].data);
        let allowance = (data.len() + strings.len()) * MAX_EXPANSION;
        let mut reader =
            Reader { object: self, addresses, strings, allowance, table: LineTable::default() };
        let (mut offset, mut count) = (0, 0);
        while offset < data.len() {
            offset += reader.table(&data, offset).map_err(|cause| {
                error(ErrorKind::InvalidEncoding, format!("the line table cannot be read: {cause}"))
            })?;
            count += 1;
        }
        reader.table.rows.values_mut().for_each(|rows| rows.sort_by_key(|&(offset, _)| offset));
        Ok(Some((reader.table, count)))
    }

    /// The bytes of a debug section, with its relocations applied.
    fn with_addresses(&self, id: SectionId) -> Vec<u8> {
        let mut data = self[id].data.clone();
        for relocation in &self[id].relocations {
            let Place::Section(section, offset) = self[relocation.symbol].place else { continue };
            let start =
                if self[section].is_loaded() { (section.0 as u64 + 1) << SECTION_SHIFT } else { 0 };
            let address = start.wrapping_add(offset).wrapping_add_signed(relocation.addend);
            let bytes = data.get_mut(relocation.offset as usize..).unwrap_or_default();
            // A relocation that does not fit leaves its row with no address, and that row is
            // skipped.
            _ = relocation.kind.apply(self.target.arch(), bytes, 0, address);
        }
        data
    }
}

struct Reader<'a> {
    object: &'a Object,
    addresses: AddressMap,
    strings: &'a [u8],
    /// How many more bytes of names may be copied. Many files can share one long name.
    allowance: usize,
    table: LineTable,
}

impl Reader<'_> {
    /// Adds the table at `offset`, and gives its size.
    fn table(&mut self, data: &[u8], offset: usize) -> gimli::Result<usize> {
        let section = DebugLine::new(data, LittleEndian);
        let program = section.program(DebugLineOffset(offset), ADDRESS, None, None)?;
        let header = program.header();
        let size = header.unit_length() + usize::from(header.format().initial_length_size());
        let own_first = u32::from(header.version() < 5);
        let first = self.table.files.keys().next_back().map_or(own_first, |last| last + 1);
        for (number, entry) in (first..).zip(header.file_names()) {
            let file = File {
                directory: entry.directory(header).map_or(Ok(Vec::new()), |it| self.string(it))?,
                name: self.string(entry.path_name())?,
                md5: header.file_has_md5().then(|| *entry.md5()),
                source: entry.source().map(|it| self.string(it)).transpose()?,
            };
            self.table.files.insert(number, file);
        }

        let files = u64::from(own_first)..u64::from(own_first) + header.file_names().len() as u64;
        let mut rows = program.rows();
        while let Some((_, row)) = rows.next_row()? {
            // A linker leaves the rows of code that it has dropped.
            let Some((section, offset)) = self.place(row.address()).filter(|_| !row.end_sequence())
            else {
                continue;
            };
            if !files.contains(&row.file_index()) {
                return Err(gimli::Error::OffsetOutOfBounds(row.file_index()));
            }
            let narrow = |it: u64| u32::try_from(it).map_err(|_| gimli::Error::BadUnsignedLeb128);
            let loc = Loc {
                file: first + (row.file_index() - files.start) as u32,
                line: narrow(row.line().map_or(0, u64::from))?,
                column: match row.column() {
                    ColumnType::LeftEdge => 0,
                    ColumnType::Column(column) => narrow(column.into())?,
                },
                isa: narrow(row.isa())?,
                discriminator: narrow(row.discriminator())?,
                is_stmt: row.is_stmt(),
                marks: [row.basic_block(), row.prologue_end(), row.epilogue_begin()],
            };
            self.table.rows.entry(section).or_default().push((offset, Row::Loc(loc)));
        }
        Ok(size)
    }

    fn string(&mut self, value: AttributeValue<Bytes<'_>>) -> gimli::Result<Vec<u8>> {
        let text = match value {
            AttributeValue::String(text) => text.to_vec(),
            AttributeValue::DebugLineStrRef(offset) => {
                gimli::DebugLineStr::new(self.strings, LittleEndian).get_str(offset)?.to_vec()
            }
            _ => return Err(gimli::Error::ExpectedStringAttributeValue),
        };
        self.allowance =
            self.allowance.checked_sub(text.len()).ok_or(gimli::Error::TooManyIterations)?;
        Ok(text)
    }

    fn place(&self, address: u64) -> Option<Spot> {
        let unplaced = || {
            let index = usize::try_from(address >> SECTION_SHIFT).ok()?.checked_sub(1)?;
            Some((SectionId(index), address % (1 << SECTION_SHIFT)))
        };
        let (id, offset) = self.addresses.find(address).or_else(unplaced)?;
        let section = self.object.sections.get(id.0)?;
        (section.is_code() && offset < section.size()).then_some((id, offset))
    }
}
