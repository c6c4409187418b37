//! The sections of one run: their contents, and which of them the next byte goes to.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;
use core::ops::{Index, IndexMut};

use hashbrown::HashMap;

use super::limits::{self, MAX_FILLED, MIB};
use super::scan::out_of_range;
use super::source::Site;
use super::symbols::{Position, SymbolId};
use crate::object::{Section, SectionFlags, SectionId, SectionKind};
use crate::{Arch, Result, Span};

/// The largest size of a section that takes no room in the file.
const MAX_RESERVED: u64 = 1 << 48;

/// What tells sections apart: the name, the group's signature, and the number after `unique`.
type Key = (String, Option<SymbolId>, Option<u64>);

#[derive(Debug)]
pub struct Sections {
    pub list: Vec<Section>,
    pub current: SectionId,
    by_key: HashMap<Key, SectionId>,
    previous: Option<SectionId>,
    /// The current and the previous section at each `.pushsection`.
    pushed: Vec<(SectionId, Option<SectionId>)>,
    /// How many bytes have been made that the source does not spell out.
    filled: usize,
    /// Each section in a group, with the signature and whether it is a COMDAT.
    pub groups: Vec<(SectionId, SymbolId, bool)>,
    /// The section that raw output consists of. It is chosen when the source has ended.
    pub raw: Option<SectionId>,
    /// Where the source first names each section.
    pub sites: HashMap<SectionId, Site>,
}

/// What follows the name in `.section`.
#[derive(Debug, Default)]
pub struct Attributes {
    pub flags: Option<SectionFlags>,
    pub kind: Option<SectionKind>,
    pub entry_size: u64,
    pub group: Option<(SymbolId, bool)>,
    pub unique: Option<u64>,
}

impl Sections {
    /// Starts in `.text`.
    pub fn new(arch: &Arch) -> Self {
        let (list, by_key, previous, pushed, filled, groups, raw, sites) = Default::default();
        let current = SectionId(0);
        let mut this = Self { list, current, by_key, previous, pushed, filled, groups, raw, sites };
        this.find(".text", &Attributes::default());
        this[current].align = arch.word_size() as u64;
        this
    }

    pub fn iter(&self) -> impl Iterator<Item = (SectionId, &Section)> {
        (0..).map(SectionId).zip(&self.list)
    }

    /// The section with this name and these attributes, which is made if it is new.
    pub fn find(&mut self, name: &str, attributes: &Attributes) -> SectionId {
        let Attributes { flags, kind, entry_size, group, unique } = *attributes;
        let key = (name.into(), group.map(|(signature, _)| signature), unique);
        *self.by_key.entry(key).or_insert_with(|| {
            let (id, section) =
                (SectionId(self.list.len()), self.list.push_mut(Section::new(name)));
            section.flags |= flags.unwrap_or(SectionFlags::empty());
            (section.kind, section.entry_size) = (kind.unwrap_or(section.kind), entry_size);
            self.groups.extend(group.map(|(signature, is_comdat)| (id, signature, is_comdat)));
            id
        })
    }

    /// A section that the assembler writes to by itself.
    pub fn generated(&mut self, name: &str, flags: SectionFlags) -> SectionId {
        let entry_size = flags.contains(SectionFlags::STRINGS).into();
        self.find(name, &Attributes { flags: Some(flags), entry_size, ..Attributes::default() })
    }

    pub fn switch_to(&mut self, section: SectionId, site: impl FnOnce() -> Site) {
        self.sites.entry(section).or_insert_with(site);
        self.previous = Some(mem::replace(&mut self.current, section));
    }

    pub fn previous(&self) -> Option<SectionId> {
        self.previous
    }

    pub fn push(&mut self) {
        self.pushed.push((self.current, self.previous));
    }

    pub fn pop(&mut self) -> Option<()> {
        self.pushed.pop().map(|pushed| (self.current, self.previous) = pushed)
    }

    #[inline]
    pub fn current_mut(&mut self) -> &mut Section {
        &mut self.list[self.current.0]
    }

    /// Where the next byte goes.
    #[inline]
    pub fn here(&self) -> Position {
        Position { section: self.current, offset: self[self.current].size() }
    }

    #[inline]
    pub fn append(&mut self, bytes: &[u8], span: Span) -> Result<()> {
        if self[self.current].kind == SectionKind::NOBITS {
            return self.fill(bytes, 1, span);
        }
        self.current_mut().data.extend_from_slice(bytes);
        Ok(())
    }

    /// Appends `count` copies of `pattern`.
    pub fn fill(&mut self, pattern: &[u8], count: u64, span: Span) -> Result<()> {
        let size = count.saturating_mul(pattern.len() as u64);
        let section = self.current_mut();
        if section.kind == SectionKind::NOBITS && pattern.iter().all(|&byte| byte == 0) {
            let reserved = section.reserved.checked_add(size).filter(|&it| it <= MAX_RESERVED);
            section.reserved =
                reserved.ok_or_else(|| out_of_range(span, "the section is too large"))?;
            return Ok(());
        }
        self.expect_contents(span)?;
        let size = self.spend_filling(size, span)?;
        let data = &mut self.current_mut().data;
        let start = data.len();
        data.reserve(size);
        data.extend(pattern.iter().take(size));
        while data.len() - start < size {
            let done = data.len() - start;
            data.extend_from_within(start..start + done.min(size - done));
        }
        Ok(())
    }

    /// Fails if the current section can hold only zeros.
    #[inline]
    pub fn expect_contents(&self, span: Span) -> Result<()> {
        match &self[self.current] {
            section if section.kind == SectionKind::NOBITS => {
                Err(out_of_range(span, &format!("`{}` can hold only zeros", section.name)))
            }
            _ => Ok(()),
        }
    }

    /// Aligns the current section as a whole, and gives the distance to the next aligned offset.
    pub fn raise_alignment(&mut self, align: u64, span: Span) -> Result<u64> {
        let section = self.current_mut();
        let (size, raised) = (section.size(), align.saturating_sub(section.align));
        section.align += raised;
        // A file has up to that much padding before the section.
        self.spend_filling(raised, span)?;
        Ok(size.next_multiple_of(align) - size)
    }

    /// Counts padding or repeated data against the limit, and returns its size for allocating.
    pub fn spend_filling(&mut self, bytes: u64, span: Span) -> Result<usize> {
        let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
        self.filled = self.filled.saturating_add(bytes);
        if self.filled <= MAX_FILLED {
            return Ok(bytes);
        }
        let limit = MAX_FILLED / MIB;
        Err(limits::exceeded(span, format!("filling and alignment make more than {limit} MiB")))
    }
}

impl Index<SectionId> for Sections {
    type Output = Section;

    #[inline]
    fn index(&self, id: SectionId) -> &Section {
        &self.list[id.0]
    }
}

impl IndexMut<SectionId> for Sections {
    #[inline]
    fn index_mut(&mut self, id: SectionId) -> &mut Section {
        &mut self.list[id.0]
    }
}
