//! Finds the device code in a host's executable, shared library or object.

use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;

use object::read::elf::{FileHeader, SectionHeader};

use super::Entry;
use crate::amdgpu::magic::BUNDLE_MAGIC;
use crate::object::elf::{ENDIAN, malformed, parse_header};
use crate::object::{Object, error};
use crate::{ErrorKind, Registry, Result};

/// The section in which a linker lines up the bundle of each source file.
const FAT_BINARY: &str = ".hip_fatbin";

/// Where in a file its device code is.
#[derive(Default)]
pub struct Sections {
    /// Each holds bundles in a row.
    pub rows: Vec<Range<usize>>,
    /// An object that is yet to be linked for the device has a section for each entry.
    pub entries: Vec<Entry>,
}

/// Whether `file` is ELF for a machine that no definitions describe.
pub fn is_host(registry: Registry, file: &[u8]) -> bool {
    let is_ours = |machine| {
        registry.iter().filter_map(|arch| arch.code_object()).any(|it| it.machine == machine)
    };
    Object::is_elf(file) && parse_header(file).is_ok_and(|it| !is_ours(it.e_machine(ENDIAN).0))
}

pub fn sections(file: &[u8]) -> Result<Sections> {
    let header = parse_header(file)?;
    let table = header.sections(ENDIAN, file).map_err(malformed)?;
    let (mut found, mut total) = (Sections::default(), 0);
    for section in table.iter() {
        let name = table.section_name(ENDIAN, section).map_err(malformed)?;
        let id = name.strip_prefix(BUNDLE_MAGIC);
        if id.is_none() && name != FAT_BINARY.as_bytes() {
            continue;
        }
        let data = section.data(ENDIAN, file).map_err(|_| {
            malformed(format!("`{}` runs past the end of the file", name.escape_ascii()))
        })?;
        total += name.len() + data.len();
        if total > file.len() {
            return Err(malformed("its sections overlap"));
        }
        let offset = section.sh_offset(ENDIAN);
        match id {
            _ if data.is_empty() => {}
            Some(id) => found.entries.push(Entry::new(id, offset, data.len() as u64)),
            None => found.rows.push(offset as usize..offset as usize + data.len()),
        }
    }
    if found.rows.is_empty() && found.entries.is_empty() {
        let machine = header.e_machine(ENDIAN).0;
        let message = format!(
            "this ELF file is for another kind of machine (e_machine {machine}), and has no \
             device code in a `{FAT_BINARY}` section"
        );
        return Err(error(ErrorKind::UnknownName, message));
    }
    Ok(found)
}
