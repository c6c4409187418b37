//! The directives that describe a section or a symbol.

use alloc::format;
use alloc::string::String;

use super::names::{self, Names, Quoted};
use crate::Arch;
use crate::asm::platform::{Declaration, Platform};
use crate::object::platform::Platforms;
use crate::object::{
    Binding, Place, Section, SectionFlags, SectionKind, Symbol, SymbolKind, Target, Visibility,
};

/// The section that a source starts in.
const FIRST: &str = ".text";

/// What comes before the type of a section or a symbol. The usual mark may start a comment.
pub fn type_mark(arch: &Arch) -> char {
    if arch.dialect().is_some_and(|dialect| dialect.comments.contains(&"@")) { '%' } else { '@' }
}

/// Whether `section` has the name of the one that a source starts in, and is of another sort.
pub fn clashes_with_first(section: &Section) -> bool {
    let usual = Section::new(FIRST);
    section.name == FIRST
        && section.group.is_none()
        && (section.kind, section.flags) != (usual.kind, usual.flags)
}

/// Opens `section`. `unique` tells it from an earlier one of the same name.
pub fn section(section: &Section, names: &Names, unique: Option<usize>, mark: char) -> String {
    if section.name == FIRST && section.group.is_none() && unique.is_none() {
        return format!("\t{FIRST}");
    }
    let letters = SectionFlags::letters().filter(|(_, flag)| section.flags.contains(*flag));
    let letters = letters.map(|(letter, _)| letter).chain(section.group.map(|_| 'G'));
    let mut text =
        format!("\t.section {},\"{}\",", names::section(&section.name), String::from_iter(letters));
    text += &match SectionKind::NAMES.iter().find(|(_, kind)| *kind == section.kind) {
        Some((name, _)) => format!("{mark}{name}"),
        None => format!("{mark}{:#x}", section.kind.0),
    };
    if section.flags.contains(SectionFlags::MERGE) {
        text += &format!(",{}", section.entry_size);
    }
    if let Some(group) = section.group {
        // A section's own symbol stands for its name.
        let signature = Some(names.of(group.signature)).filter(|name| !name.is_empty());
        let signature = signature.map_or_else(|| names::section(&section.name), String::from);
        text += &format!(",{signature}{}", if group.comdat { ",comdat" } else { "" });
    }
    text.extend(unique.map(|number| format!(",unique,{number}")));
    text
}

pub fn visibility(symbol: &Symbol, name: &str) -> String {
    match symbol.visibility {
        Visibility::Default => String::new(),
        Visibility::Internal => format!("\t.internal {name}\n"),
        Visibility::Hidden => format!("\t.hidden {name}\n"),
        Visibility::Protected => format!("\t.protected {name}\n"),
    }
}

/// The lines that give a symbol its binding and its kind.
pub fn attributes(target: &Target, symbol: &Symbol, name: &str) -> String {
    let (platform, mark) = (<dyn Platform>::of(target.arch()), type_mark(target.arch()));
    let binding = match symbol.binding {
        Binding::Local => String::new(),
        Binding::Global => format!("\t.globl {name}\n"),
        Binding::Weak => format!("\t.weak {name}\n"),
    };
    match symbol.kind {
        SymbolKind::Object => format!("{binding}\t.type {name},{mark}object\n"),
        SymbolKind::Function => format!("{binding}\t.type {name},{mark}function\n"),
        SymbolKind::ThreadLocal => format!("{binding}\t.type {name},{mark}tls_object\n"),
        SymbolKind::IndirectFunction => {
            format!("{binding}\t.type {name},{mark}gnu_indirect_function\n")
        }
        SymbolKind::Kernel => binding + &declare(platform, Declaration::Kernel, name),
        SymbolKind::None | SymbolKind::File => binding,
    }
}

/// All the lines for a symbol that is in no section.
pub fn unplaced(target: &Target, symbol: &Symbol, name: &str) -> String {
    let (platform, size) = (<dyn Platform>::of(target.arch()), symbol.size);
    let sized = if size == 0 { String::new() } else { format!("\t.size {name}, {size}\n") };
    let definition = match symbol.place {
        _ if symbol.kind == SymbolKind::File => {
            return format!("\t.file {}\n", Quoted(symbol.name.as_bytes()));
        }
        _ if name.is_empty() => return String::new(),
        Place::Section(..) => return String::new(),
        Place::Undefined => sized,
        Place::Absolute(value) => format!("\t.set {name}, {}\n{sized}", value.cast_signed()),
        Place::Common { align } if target.is_plain() => {
            format!("\t.comm {name}, {size}, {align}\n")
        }
        Place::Common { align } => format!("\t.comm {name}, {size}, {}\n", align.max(1).ilog2()),
        Place::Shared { align } => {
            declare(platform, Declaration::SharedVariable, &format!("{name}, {size}, {align}"))
        }
    };
    attributes(target, symbol, name) + &visibility(symbol, name) + &definition
}

fn declare(platform: &dyn Platform, what: Declaration, operands: &str) -> String {
    platform.directive_for(what).map(|it| format!("\t{it} {operands}\n")).unwrap_or_default()
}
