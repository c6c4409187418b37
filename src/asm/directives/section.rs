//! Choosing the current section, and saying what sort it is.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use hashbrown::HashMap;

use super::stray;
use crate::asm::program::Program;
use crate::asm::scan;
use crate::asm::source::{Input, Site};
use crate::asm::symbols::{Position, SymbolId};
use crate::object::{Object, Section, SectionFlags, SectionId, SectionKind};
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result};

/// The flags as Sun's assembler names them, after `#`.
const FLAG_WORDS: [(&str, SectionFlags); 4] = [
    ("alloc", SectionFlags::ALLOC),
    ("write", SectionFlags::WRITE),
    ("execinstr", SectionFlags::EXECUTE),
    ("exclude", SectionFlags::EXCLUDE),
];

/// What tells sections apart: the name, the group's signature, and the number after `unique`.
type Key = (String, Option<SymbolId>, Option<u64>);

#[derive(Debug)]
pub struct Sections {
    by_key: HashMap<Key, SectionId>,
    previous: Option<SectionId>,
    /// The current and the previous section at each `.pushsection`.
    pushed: Vec<(SectionId, Option<SectionId>)>,
    /// Each section in a group, with the signature and whether it is a COMDAT.
    pub groups: Vec<(SectionId, SymbolId, bool)>,
    /// The one that raw output is, once the source has ended.
    pub raw: Option<SectionId>,
    /// Where the source first names each one.
    pub sites: HashMap<SectionId, Site>,
}

impl Sections {
    /// Also makes the section that a source starts in.
    pub fn new(object: &mut Object) -> (Self, SectionId) {
        let mut text = Section::new(".text");
        text.align = object.target.arch().word_size() as u64;
        let key = (text.name.clone(), None, None);
        let text = object.add_section(text);
        let by_key = [(key, text)].into_iter().collect();
        let (pushed, groups, sites) = Default::default();
        (Self { by_key, previous: None, pushed, groups, raw: None, sites }, text)
    }
}

/// What follows the name in `.section`.
#[derive(Debug, Default)]
struct Attributes {
    flags: Option<SectionFlags>,
    kind: Option<SectionKind>,
    entry_size: u64,
    group: Option<(SymbolId, bool)>,
    unique: Option<u64>,
}

impl Program<'_> {
    /// Where the next byte goes.
    #[inline]
    pub fn here(&self) -> Position {
        Position { section: self.section, offset: self.object[self.section].size() }
    }

    pub(super) fn named_section(&mut self, input: &mut Input<'_>, name: &str) -> Result<()> {
        let section = self.find_section(name, &Attributes::default());
        self.switch_to(section, input);
        self.subsection(input)
    }

    pub(super) fn subsection(&mut self, input: &mut Input<'_>) -> Result<()> {
        if input.cursor.at_end() {
            return Ok(());
        }
        match self.integer(&mut input.cursor)? {
            (0, _) => Ok(()),
            (_, span) => {
                Err(Error::new(ErrorKind::OutOfRange, span, "subsections are not supported")
                    .with_help("use a section of its own, such as `.section .text.late`"))
            }
        }
    }

    pub(super) fn section(&mut self, input: &mut Input<'_>) -> Result<()> {
        let name = section_name(&mut input.cursor)?;
        let attributes = self.attributes(&mut input.cursor)?;
        let id = self.find_section(&name, &attributes);
        self.switch_to(id, input);
        let section = &self.object[id];
        let flags = attributes.flags.filter(|flags| !flags.is_empty());
        if flags.is_some_and(|flags| flags | Section::new(name).flags != section.flags)
            || attributes.kind.is_some_and(|kind| kind != section.kind)
        {
            let message = format!("`{}` already has other flags or another type", section.name);
            return Err(Error::new(ErrorKind::Repeated, input.statement(), message));
        }
        Ok(())
    }

    pub(super) fn push_section(&mut self, input: &mut Input<'_>) -> Result<()> {
        self.sections.pushed.push((self.section, self.sections.previous));
        self.section(input)
    }

    pub(super) fn pop_section(&mut self, input: &Input<'_>) -> Result<()> {
        let pushed = self.sections.pushed.pop().ok_or_else(|| stray(input, ".pushsection"))?;
        (self.section, self.sections.previous) = pushed;
        self.debug.forget_loc();
        Ok(())
    }

    pub(super) fn previous_section(&mut self, input: &Input<'_>) -> Result<()> {
        self.switch_to(self.sections.previous.ok_or_else(|| stray(input, ".section"))?, input);
        Ok(())
    }

    /// A section that the assembler writes to by itself.
    pub fn own_section(&mut self, name: &str, flags: SectionFlags) -> SectionId {
        let entry_size = flags.contains(SectionFlags::STRINGS).into();
        self.find_section(
            name,
            &Attributes { flags: Some(flags), entry_size, ..Attributes::default() },
        )
    }

    pub(super) fn zeroed_section(&mut self) -> SectionId {
        self.find_section(".bss", &Attributes::default())
    }

    fn switch_to(&mut self, section: SectionId, input: &Input<'_>) {
        self.sections
            .sites
            .entry(section)
            .or_insert_with(|| self.sources.site(input, input.statement()));
        if section != self.section {
            self.debug.forget_loc();
        }
        self.sections.previous = Some(mem::replace(&mut self.section, section));
    }

    /// Makes the section if it is new.
    fn find_section(&mut self, name: &str, attributes: &Attributes) -> SectionId {
        let Attributes { flags, kind, entry_size, group, unique } = *attributes;
        let Sections { by_key, groups, .. } = &mut self.sections;
        let key = (name.into(), group.map(|(signature, _)| signature), unique);
        *by_key.entry(key).or_insert_with(|| {
            let mut section = Section::new(name);
            section.flags |= flags.unwrap_or(SectionFlags::empty());
            (section.kind, section.entry_size) = (kind.unwrap_or(section.kind), entry_size);
            let id = self.object.add_section(section);
            groups.extend(group.map(|(signature, is_comdat)| (id, signature, is_comdat)));
            id
        })
    }

    /// `, "flags", @type, entry size, signature, comdat, unique, number`, as far as they apply.
    fn attributes(&mut self, cursor: &mut Cursor<'_>) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        if !cursor.eat(b',') {
            return Ok(attributes);
        }
        let (flags, is_grouped) = match cursor.peek() {
            b'#' => (flag_words(cursor)?, false),
            _ => flag_letters(cursor)?,
        };
        attributes.flags = Some(flags);
        if !cursor.at_end() || is_grouped || flags.contains(SectionFlags::MERGE) {
            cursor.expect(b',')?;
            attributes.kind = Some(self.section_kind(cursor)?);
        }
        if flags.contains(SectionFlags::MERGE) {
            cursor.expect(b',')?;
            attributes.entry_size = self.count(cursor, u32::MAX.into())?.0;
        }
        if is_grouped {
            cursor.expect(b',')?;
            let signature = self.symbols.intern(&scan::symbol_name(cursor)?.0);
            attributes.group = Some((signature, eat_item(cursor, "comdat")));
        }
        if eat_item(cursor, "unique") {
            cursor.expect(b',')?;
            attributes.unique = Some(self.count(cursor, u32::MAX.into())?.0);
        }
        Ok(attributes)
    }

    fn section_kind(&mut self, cursor: &mut Cursor<'_>) -> Result<SectionKind> {
        if (cursor.eat(b'@') || cursor.eat(b'%')) && cursor.at_number() {
            return Ok(SectionKind(self.count(cursor, u32::MAX.into())?.0 as u32));
        }
        scan::keyword(cursor, &SectionKind::NAMES, "a type of section")
    }
}

/// Takes a comma and `word` if they are next.
fn eat_item(cursor: &mut Cursor<'_>, word: &str) -> bool {
    let mut ahead = *cursor;
    let found = ahead.eat(b',') && ahead.eat_name(word);
    if found {
        *cursor = ahead;
    }
    found
}

fn section_name<'t>(cursor: &mut Cursor<'t>) -> Result<Cow<'t, str>> {
    if cursor.peek() == b'"' {
        return scan::text(cursor);
    }
    match cursor.take_while(|byte| byte.is_ascii_graphic() && !b",;/\"".contains(&byte)) {
        "" => Err(cursor.expected("the name of a section")),
        name => Ok(name.into()),
    }
}

/// Reads `"awx"`. Also says whether the section is in a group.
fn flag_letters(cursor: &mut Cursor<'_>) -> Result<(SectionFlags, bool)> {
    let start = cursor.start();
    let letters = scan::text(cursor)?;
    let flags = letters.chars().filter(|&letter| letter != 'G').map(|letter| {
        let known = SectionFlags::LETTERS.iter().find(|it| it.0 == letter);
        known.map(|it| it.1).ok_or_else(|| {
            let letters: String = SectionFlags::LETTERS.iter().map(|it| it.0).collect();
            let message = format!("`{letter}` is not a flag of a section");
            Error::new(ErrorKind::UnknownName, cursor.span_from(start), message)
                .with_help(format!("the flags are `{letters}G`"))
        })
    });
    Ok((flags.collect::<Result<_>>()?, letters.contains('G')))
}

/// Reads `#alloc, #write`.
fn flag_words(cursor: &mut Cursor<'_>) -> Result<SectionFlags> {
    let mut flags = SectionFlags::empty();
    while flags.is_empty() || cursor.eat(b',') {
        cursor.expect(b'#')?;
        flags |= scan::keyword(cursor, &FLAG_WORDS, "a flag of a section")?;
    }
    Ok(flags)
}
