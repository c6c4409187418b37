//! Choosing the current section, and saying what sort it is.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;

use super::stray;
use crate::asm::program::Program;
use crate::asm::scan;
use crate::asm::sections::Attributes;
use crate::asm::source::Input;
use crate::object::{Section, SectionFlags, SectionId, SectionKind};
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result};

/// The flags as Sun's assembler names them, after `#`.
const FLAG_WORDS: [(&str, SectionFlags); 4] = [
    ("alloc", SectionFlags::ALLOC),
    ("write", SectionFlags::WRITE),
    ("execinstr", SectionFlags::EXECUTE),
    ("exclude", SectionFlags::EXCLUDE),
];

impl Program<'_> {
    pub fn named_section(&mut self, input: &mut Input<'_>, name: &str) -> Result<()> {
        let section = self.sections.find(name, &Attributes::default());
        self.switch_to(section, input);
        self.subsection(input)
    }

    pub fn subsection(&mut self, input: &mut Input<'_>) -> Result<()> {
        if input.cursor.at_end() {
            return Ok(());
        }
        match self.evaluator().integer(&mut input.cursor)? {
            (0, _) => Ok(()),
            (_, span) => {
                Err(Error::new(ErrorKind::OutOfRange, span, "subsections are not supported")
                    .with_help("use a section of its own, such as `.section .text.late`"))
            }
        }
    }

    pub fn section(&mut self, input: &mut Input<'_>) -> Result<()> {
        let name = section_name(&mut input.cursor)?;
        let attributes = self.attributes(&mut input.cursor)?;
        let id = self.sections.find(&name, &attributes);
        self.switch_to(id, input);
        let section = &self.sections[id];
        let flags = attributes.flags.filter(|flags| !flags.is_empty());
        if flags.is_some_and(|flags| flags | Section::new(name).flags != section.flags)
            || attributes.kind.is_some_and(|kind| kind != section.kind)
        {
            let message = format!("`{}` already has other flags or another type", section.name);
            return Err(Error::new(ErrorKind::Repeated, input.statement(), message));
        }
        Ok(())
    }

    pub fn push_section(&mut self, input: &mut Input<'_>) -> Result<()> {
        self.sections.push();
        self.section(input)
    }

    pub fn pop_section(&mut self, input: &Input<'_>) -> Result<()> {
        self.debug.forget_loc();
        self.sections.pop().ok_or_else(|| stray(input, ".pushsection"))
    }

    pub fn previous_section(&mut self, input: &Input<'_>) -> Result<()> {
        self.switch_to(self.sections.previous().ok_or_else(|| stray(input, ".section"))?, input);
        Ok(())
    }

    fn switch_to(&mut self, section: SectionId, input: &Input<'_>) {
        if section != self.sections.current {
            self.debug.forget_loc();
        }
        self.sections.switch_to(section, || self.sources.site(input, input.statement()));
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
            attributes.entry_size = self.evaluator().count(cursor, u32::MAX.into())?.0;
        }
        if is_grouped {
            cursor.expect(b',')?;
            let signature = self.symbols.intern(&scan::symbol_name(cursor)?.0);
            attributes.group = Some((signature, eat_item(cursor, "comdat")));
        }
        if eat_item(cursor, "unique") {
            cursor.expect(b',')?;
            attributes.unique = Some(self.evaluator().count(cursor, u32::MAX.into())?.0);
        }
        Ok(attributes)
    }

    fn section_kind(&mut self, cursor: &mut Cursor<'_>) -> Result<SectionKind> {
        if (cursor.eat(b'@') || cursor.eat(b'%')) && cursor.at_number() {
            return Ok(SectionKind(self.evaluator().count(cursor, u32::MAX.into())?.0 as u32));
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
        let known = SectionFlags::letters().find(|it| it.0 == letter);
        known.map(|it| it.1).ok_or_else(|| {
            let letters: String = SectionFlags::letters().map(|it| it.0).collect();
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
