//! `.amdgpu_info`: the registers, stack and callees of each function, for a linker to add up.

use alloc::format;
use alloc::vec::Vec;

use crate::asm::fixups::Reference;
use crate::asm::program::Program;
use crate::asm::scan;
use crate::asm::source::Input;
use crate::asm::symbols::{Position, SymbolId};
use crate::object::{SectionFlags, SectionKind};
use crate::table::{FunctionInfo, InfoEntry, InfoKind};
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result};

const END: &str = ".end_amdgpu_info";
/// The offset that stands for an empty string.
const NO_TEXT: u32 = u32::MAX;

#[derive(Debug)]
enum InfoValue {
    Number(u32),
    Symbol(SymbolId),
    Text(Vec<u8>),
}

/// What all blocks have said: for each line its function, its entry and its value.
#[derive(Debug, Default)]
pub struct FunctionInfos(Vec<(SymbolId, &'static InfoEntry, InfoValue)>);

impl FunctionInfos {
    pub fn read(&mut self, program: &mut Program<'_>, input: &mut Input<'_>) -> Result<()> {
        let mut header = *input;
        let block = scan::block(input, &[], &[END])?;
        let table = program.target.format.function_info.as_ref().ok_or_else(|| {
            let message = format!("the definitions of {} have no such section", program.arch);
            Error::new(ErrorKind::Unsupported, input.head, message)
        })?;
        let function = program.symbols.intern(&scan::symbol_name(&mut header.cursor)?.0);
        header.cursor.expect_end()?;
        program.each_line(input.part(block), |program, cursor| {
            let (entry, value) = Self::entry(program, cursor, table)?;
            cursor.expect_end().map(|()| self.0.push((function, entry, value)))
        });
        Ok(())
    }

    fn entry(
        program: &mut Program<'_>,
        cursor: &mut Cursor<'_>,
        table: &'static FunctionInfo,
    ) -> Result<(&'static InfoEntry, InfoValue)> {
        let known: Vec<_> = table.entries.iter().map(|entry| (entry.directive, entry)).collect();
        let entry = scan::keyword(cursor, &known, "a directive of this block")?;
        let value = match entry.holds {
            InfoKind::Symbol => {
                InfoValue::Symbol(program.symbols.intern(&scan::symbol_name(cursor)?.0))
            }
            InfoKind::Text => InfoValue::Text(scan::text(cursor)?.as_bytes().into()),
            _ => InfoValue::Number(program.evaluator().count(cursor, u32::MAX.into())?.0 as u32),
        };
        Ok((entry, value))
    }

    /// Writes the section, and gives the places in it that a linker fills in.
    pub fn write(&self, program: &mut Program<'_>) -> Vec<Reference> {
        let (lines, mut references) = (&self.0, Vec::new());
        let table = program.target.format.function_info.as_ref();
        let Some(table) = table.filter(|_| !lines.is_empty()) else { return references };
        let section = program.sections.generated(table.section, SectionFlags::EXCLUDE);
        let kind = program.target.plain_relocation(size_of::<u64>(), false);
        let (data, mut strings) = (&mut program.sections[section].data, Strings::default());
        let mut write = |tag: u8, value: &InfoValue| {
            let number = match value {
                InfoValue::Number(number) => *number,
                InfoValue::Text(text) => strings.offset_of(text),
                InfoValue::Symbol(id) => {
                    data.extend([tag, size_of::<u64>() as u8]);
                    let (at, symbol) = (Position { section, offset: data.len() as u64 }, Some(*id));
                    references.extend(kind.map(|kind| Reference { at, kind, symbol, addend: 0 }));
                    return data.extend(0_u64.to_le_bytes());
                }
            };
            data.extend([tag, size_of::<u32>() as u8].into_iter().chain(number.to_le_bytes()));
        };
        for own in by_function(lines) {
            write(table.function_tag, &InfoValue::Symbol(own[0].0));
            let has_numbers = own.iter().any(|it| matches!(it.2, InfoValue::Number(_)));
            for entry in table.entries {
                let mut values = own.iter().filter(|it| it.1.tag == entry.tag).map(|it| &it.2);
                match entry.holds {
                    InfoKind::Symbol | InfoKind::Text => values.for_each(|it| write(entry.tag, it)),
                    holds => match values.next_back().unwrap_or(&InfoValue::Number(0)) {
                        InfoValue::Number(0)
                            if holds == InfoKind::OptionalNumber || !has_numbers => {}
                        number => write(entry.tag, number),
                    },
                }
            }
        }
        if !strings.data.is_empty() {
            let id = program.sections.generated(table.strings, SectionFlags::EXCLUDE);
            (program.sections[id].kind, program.sections[id].data) =
                (SectionKind::STRINGS, strings.data);
        }
        references
    }
}

/// The lines of each function. As in LLVM, those with numbers come first, then those with the
/// earlier sorts of entry.
fn by_function<'a>(
    lines: &'a [(SymbolId, &'static InfoEntry, InfoValue)],
) -> Vec<Vec<&'a (SymbolId, &'static InfoEntry, InfoValue)>> {
    let mut lines: Vec<_> = lines.iter().collect();
    lines.sort_by_key(|(_, entry, value)| {
        (!matches!(value, InfoValue::Number(_))).then_some(entry.tag)
    });
    let (mut indices, mut functions) = (hashbrown::HashMap::new(), Vec::new());
    for line in lines {
        let index = *indices.entry(line.0).or_insert(functions.len());
        functions.resize_with(functions.len().max(index + 1), Vec::new);
        functions[index].push(line);
    }
    functions
}

#[derive(Default)]
struct Strings {
    data: Vec<u8>,
    offsets: hashbrown::HashMap<Vec<u8>, u32>,
}

impl Strings {
    fn offset_of(&mut self, text: &[u8]) -> u32 {
        if text.is_empty() {
            return NO_TEXT;
        }
        *self.offsets.entry_ref(text).or_insert_with(|| {
            self.data.resize(self.data.len().max(1), 0);
            let offset = self.data.len() as u32;
            self.data.extend(text.iter().chain(&[0]));
            offset
        })
    }
}
