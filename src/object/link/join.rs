//! Puts objects' sections side by side, and gives each global name one meaning.

use alloc::format;
use alloc::vec::Vec;
use std::collections::{HashMap, HashSet};

use super::linker::Input;
use crate::object::{
    Binding, Object, Place, Relocation, Section, SectionFlags, SectionId, Symbol, SymbolId, Target,
    Visibility, error,
};
use crate::{Error, ErrorKind, Result};

/// How firmly a symbol claims its name. Of two equal claims the first wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    WeakReference,
    Reference,
    Weak,
    Common,
    Strong,
}

impl Claim {
    fn of(symbol: &Symbol) -> Self {
        match (symbol.place, symbol.binding) {
            (Place::Undefined, Binding::Weak) => Self::WeakReference,
            (Place::Undefined, _) => Self::Reference,
            (Place::Common { .. } | Place::Shared { .. }, _) => Self::Common,
            (_, Binding::Weak) => Self::Weak,
            _ => Self::Strong,
        }
    }
}

/// The visibility of a symbol that has been given both.
pub fn stricter(a: Visibility, b: Visibility) -> Visibility {
    core::cmp::min_by_key(a, b, |&it| (it == Visibility::Default, it as u8))
}

/// All that several objects have.
pub struct Joined<'a> {
    /// The sections of a COMDAT group that an earlier file has too are marked for leaving out.
    pub object: Object,
    /// The file of each section.
    pub files: Vec<&'a str>,
    /// The order in which common symbols get their room: that of the files which have any.
    pub common_order: Vec<SymbolId>,
    /// Each global symbol, and the file whose claim to it is the best so far.
    globals: HashMap<&'a str, (SymbolId, &'a str)>,
    /// The names of the COMDAT groups that have been kept.
    groups: HashSet<&'a str>,
    errors: Vec<Error>,
}

pub fn join<'a>(target: Target, inputs: &[&'a Input]) -> Result<Joined<'a>, Vec<Error>> {
    let mut joined = Joined {
        object: Object::new(target),
        files: Vec::new(),
        common_order: Vec::new(),
        globals: HashMap::new(),
        groups: HashSet::new(),
        errors: Vec::new(),
    };
    inputs.iter().for_each(|input| joined.add(input));
    if joined.errors.is_empty() { Ok(joined) } else { Err(joined.errors) }
}

impl<'a> Joined<'a> {
    fn add(&mut self, Input { name: file, object: input }: &'a Input) {
        let first = self.object.sections.len();
        let group_of = |section: &Section| {
            section.group.filter(|it| it.comdat).map(|it| input.name_of(it.signature))
        };
        let is_repeat = |it| group_of(it).is_some_and(|name| self.groups.contains(name));
        let repeats: Vec<_> = input.sections.iter().map(is_repeat).collect();
        self.groups.extend(input.sections.iter().filter_map(group_of));

        let symbols = input.symbols.iter().map(|symbol| {
            let binding = symbol.binding;
            let place = match symbol.place {
                Place::Section(id, _) if repeats[id.0] && binding != Binding::Local => {
                    Place::Undefined
                }
                Place::Section(id, offset) => Place::Section(SectionId(first + id.0), offset),
                place => place,
            };
            let moved = Symbol { place, ..symbol.clone() };
            match binding {
                Binding::Local => self.object.add_symbol(moved),
                _ => self.resolve(&symbol.name, moved, file),
            }
        });
        let symbols: Vec<_> = symbols.collect();
        if input.symbols.iter().any(|it| matches!(it.place, Place::Common { .. })) {
            self.common_order.extend(&symbols);
        }

        for (section, is_repeat) in input.sections.iter().zip(repeats) {
            let mut section = Section { group: None, ..section.clone() };
            if is_repeat {
                section.flags |= SectionFlags::EXCLUDE;
            }
            for Relocation { symbol, .. } in &mut section.relocations {
                *symbol = symbols[symbol.0];
            }
            self.object.add_section(section);
            self.files.push(file);
        }
    }

    /// Weighs `new` against the symbol that has its name, and returns the one that they share.
    fn resolve(&mut self, name: &'a str, new: Symbol, file: &'a str) -> SymbolId {
        let Some((id, owner)) = self.globals.get_mut(name) else {
            let id = self.object.add_symbol(new);
            self.globals.insert(name, (id, file));
            return id;
        };
        let old = &mut self.object[*id];
        let visibility = stricter(old.visibility, new.visibility);
        match (&mut old.place, new.place) {
            (Place::Common { align }, Place::Common { align: other })
            | (Place::Shared { align }, Place::Shared { align: other }) => {
                (*align, old.size) = (other.max(*align), old.size.max(new.size));
            }
            (Place::Undefined, Place::Undefined) if new.binding != Binding::Weak => {
                old.binding = new.binding;
            }
            _ => match (Claim::of(old), Claim::of(&new)) {
                // Two files may set a name to the same constant.
                (Claim::Strong, Claim::Strong)
                    if old.place != new.place || !matches!(new.place, Place::Absolute(_)) =>
                {
                    let name = name.escape_debug();
                    let message = format!("`{name}` is defined in both {owner} and {file}");
                    let help = "remove one, or make it local or `.weak`";
                    self.errors.push(error(ErrorKind::Repeated, message).with_help(help));
                }
                (held, claimed) if claimed > held => (*old, *owner) = (new, file),
                _ => {}
            },
        }
        old.visibility = visibility;
        *id
    }
}

impl Object {
    /// A symbol's name or, if it has none, its section's.
    pub(crate) fn name_of(&self, id: SymbolId) -> &str {
        match self[id].place {
            Place::Section(section, _) if self[id].name.is_empty() => &self[section].name,
            _ => &self[id].name,
        }
    }
}
