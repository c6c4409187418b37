//! The symbol table, with each name stored once and no allocation for each symbol.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::{Index, IndexMut, Range};

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use super::key::Key;
use super::source::Site;
use crate::Span;
use crate::expr::{Deferred, Term};
use crate::object::{Binding, SectionId, SymbolKind, Visibility};

/// One definition of a name. Giving a new value to a name that is in use makes another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SymbolId(pub u32);

/// A place in a section.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub section: SectionId,
    pub offset: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Definition {
    #[default]
    Undefined,
    Constant(i64),
    /// A section, by its index, and an offset.
    Label(u32, u64),
    /// An expression that has not come to a constant or a label yet.
    Pending(Deferred),
    /// Memory that a linker allocates, with this alignment.
    Common(u64),
    /// Likewise, in a work-group's shared memory.
    Shared(u64),
}

impl From<Position> for Definition {
    fn from(position: Position) -> Self {
        Self::Label(position.section.0 as u32, position.offset)
    }
}

#[derive(Debug, Clone)]
pub struct Symbol {
    name: Range<u32>,
    pub definition: Definition,
    /// Where it got its definition. `None` if that was not in the source.
    pub origin: Option<Span>,
    pub binding: Option<Binding>,
    pub visibility: Visibility,
    pub kind: SymbolKind,
    /// Whether it may be given another value.
    pub is_variable: bool,
    /// Whether a deferred term refers to this very definition.
    pub is_captured: bool,
    /// Whether the object leaves it out: it is predefined, or a later definition has its name.
    pub is_unlisted: bool,
}

impl Symbol {
    pub fn position(&self) -> Option<Position> {
        let Definition::Label(section, offset) = self.definition else { return None };
        Some(Position { section: SectionId(section as usize), offset })
    }

    /// Where a message about it points.
    pub fn site(&self) -> Site {
        Site { origin: self.origin.unwrap_or_default(), ..Site::default() }
    }

    pub fn is_local(&self) -> bool {
        self.binding.is_none_or(|binding| binding == Binding::Local)
    }
}

/// The labels that `1b` and `1f` stand for.
#[derive(Debug, Default)]
struct Numbered {
    last: Option<SymbolId>,
    next: Option<SymbolId>,
}

#[derive(Debug, Default)]
pub struct Symbols {
    entries: Vec<Symbol>,
    names: String,
    by_name: HashTable<(Key, SymbolId)>,
    hasher: DefaultHashBuilder,
    numbered: HashMap<u64, Numbered>,
    /// The `.size` directives, in order.
    pub sizes: Vec<(SymbolId, Term, Site)>,
    /// Each symbol that was set to a place near a label, and that label.
    pub aliases: Vec<(SymbolId, SymbolId)>,
    /// The names that `.file` has given.
    pub file_names: Vec<String>,
}

#[inline]
fn name_in<'a>(names: &'a str, symbol: &Symbol) -> &'a [u8] {
    &names.as_bytes()[symbol.name.start as usize..symbol.name.end as usize]
}

impl Symbols {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = SymbolId> + use<> {
        (0..self.len() as u32).map(SymbolId)
    }

    /// Empty for a numbered label or a use of `.`.
    pub fn name(&self, id: SymbolId) -> &str {
        &self.names[self[id].name.start as usize..self[id].name.end as usize]
    }

    #[inline]
    pub fn constant(&self, id: SymbolId) -> Option<i64> {
        if let Definition::Constant(value) = self[id].definition { Some(value) } else { None }
    }

    /// Whether only this source knows it.
    pub fn is_temporary(&self, id: SymbolId) -> bool {
        let name = self.name(id);
        self[id].is_local() && (name.is_empty() || name.starts_with(".L"))
    }

    #[inline(always)]
    pub fn find(&self, name: &str) -> Option<SymbolId> {
        let key = Key::of(name.as_bytes());
        let is_named =
            |&(own, id): &(Key, _)| own == key && (key.is_whole() || self.is_named(id, name));
        self.by_name.find(key.hash(&self.hasher, || name.as_bytes()), is_named).map(|&(_, id)| id)
    }

    #[inline(never)]
    fn is_named(&self, id: SymbolId, name: &str) -> bool {
        name_in(&self.names, &self[id]) == name.as_bytes()
    }

    /// The symbol of this name, which is undefined if it is new.
    #[inline]
    pub fn intern(&mut self, name: &str) -> SymbolId {
        self.find(name).unwrap_or_else(|| self.insert(name))
    }

    #[inline(never)]
    fn insert(&mut self, name: &str) -> SymbolId {
        let id = self.nameless(Definition::Undefined);
        let start = self.names.len() as u32;
        self.names.push_str(name);
        self[id].name = start..self.names.len() as u32;
        let Self { entries, names, by_name, hasher, .. } = self;
        let hash = |&(key, id): &(Key, SymbolId)| {
            key.hash(hasher, || name_in(names, &entries[id.0 as usize]))
        };
        let entry = (Key::of(name.as_bytes()), id);
        by_name.insert_unique(hash(&entry), entry, hash);
        id
    }

    pub fn nameless(&mut self, definition: Definition) -> SymbolId {
        self.push(Symbol {
            name: 0..0,
            definition,
            origin: None,
            binding: None,
            visibility: Visibility::Default,
            kind: SymbolKind::None,
            is_variable: false,
            is_captured: false,
            is_unlisted: false,
        })
    }

    fn push(&mut self, symbol: Symbol) -> SymbolId {
        self.entries.push(symbol);
        SymbolId(self.entries.len() as u32 - 1)
    }

    /// Moves the name of `old` to a copy, so that the terms that refer to `old` keep its value.
    pub fn supersede(&mut self, old: SymbolId) -> SymbolId {
        let new = self.push(Symbol { is_captured: false, ..self[old].clone() });
        let name = name_in(&self.names, &self[old]);
        let hash = Key::of(name).hash(&self.hasher, || name);
        if let Some((_, slot)) = self.by_name.find_mut(hash, |&(_, id)| id == old) {
            *slot = new;
        }
        (self[old].is_unlisted, self[old].binding) = (true, None);
        new
    }

    /// Sets a symbol, unless the source has.
    pub fn preset(&mut self, name: &str, value: i64, is_unlisted: bool) -> SymbolId {
        let id = self.intern(name);
        let symbol = &mut self[id];
        if symbol.origin.is_none() {
            symbol.definition = Definition::Constant(value);
            (symbol.is_variable, symbol.is_unlisted) = (true, is_unlisted);
        }
        id
    }

    /// Makes a constant at least `value`.
    #[inline]
    pub fn raise(&mut self, id: SymbolId, value: i64) {
        if let Definition::Constant(own) = &mut self[id].definition {
            *own = value.max(*own);
        }
    }

    /// `number:`
    pub fn define_numbered(&mut self, number: u64, here: Position) {
        let id = self.next_numbered(number);
        self[id].definition = here.into();
        self.numbered.insert(number, Numbered { last: Some(id), next: None });
    }

    /// `1b`
    pub fn last_numbered(&self, number: u64) -> Option<SymbolId> {
        self.numbered.get(&number)?.last
    }

    /// `1f`
    pub fn next_numbered(&mut self, number: u64) -> SymbolId {
        let known = self.numbered.get(&number).and_then(|numbered| numbered.next);
        let id = known.unwrap_or_else(|| self.nameless(Definition::Undefined));
        self.numbered.entry(number).or_default().next = Some(id);
        id
    }
}

impl Index<SymbolId> for Symbols {
    type Output = Symbol;

    #[inline]
    fn index(&self, id: SymbolId) -> &Symbol {
        &self.entries[id.0 as usize]
    }
}

impl IndexMut<SymbolId> for Symbols {
    #[inline]
    fn index_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.entries[id.0 as usize]
    }
}
