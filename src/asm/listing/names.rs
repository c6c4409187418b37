//! Names from an object as a source spells them. Whatever they hold, they stay names.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{self, Write};
use std::collections::{HashMap, HashSet};

use super::warning::Warnings;
use crate::object::{Binding, Object, SectionId, SymbolId, SymbolKind};
use crate::text::Cursor;
use crate::{Arch, ErrorKind};

/// Bytes as a string in double quotes, all in printable ASCII.
pub struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.iter().try_for_each(|&byte| match byte {
            b'"' | b'\\' => write!(f, "\\{}", char::from(byte)),
            b'\n' => f.write_str("\\n"),
            b' '..=b'~' => f.write_char(byte.into()),
            _ => write!(f, "\\{byte:03o}"),
        })?;
        f.write_char('"')
    }
}

/// A name in quotes. Letters of any script stay as they are, since LLVM unescapes none in a name.
fn quoted(name: &str) -> String {
    let escaped = name.chars().map(|c| {
        if c.is_alphanumeric() {
            return c.to_string();
        }
        let text = Quoted(c.encode_utf8(&mut [0; 4]).as_bytes()).to_string();
        text[1..text.len() - 1].into()
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn is_plain(name: &str) -> bool {
    Cursor::new(name).name() == Some(name) && !name.starts_with('$')
}

pub fn section(name: &str) -> String {
    if is_plain(name) { name.into() } else { quoted(name) }
}

/// Quotes all that could be read as a directive, a register or another word of the syntax.
pub fn symbol(arch: &Arch, name: &str) -> String {
    let is_bare = is_plain(name)
        && (!name.starts_with('.') || name.starts_with(".L"))
        && arch.isa.words.find(name).is_none()
        && arch.parse_operand(name).is_err_and(|error| error.kind() == ErrorKind::UndefinedSymbol);
    if is_bare { name.into() } else { quoted(name) }
}

/// A different spelling for each named symbol, and prefixes for labels that none of them has.
pub struct Names {
    symbols: Vec<String>,
    renamed: HashSet<SymbolId>,
    prefix: String,
}

impl Names {
    pub fn new(object: &Object, warnings: &mut Warnings) -> Self {
        let target = &object.target;
        let reserved = target.predefined_symbols().map(|(name, _)| name);
        let reserved = reserved.chain(target.usage_symbols().iter().map(|&(_, name)| name));
        let mut taken: HashSet<Cow<'_, str>> = reserved.chain(["."]).map(Cow::from).collect();
        let all: HashSet<_> = object.symbols.iter().map(|symbol| &*symbol.name).collect();
        // A linker leaves many local symbols with one name. Any other symbol has the first claim.
        let named =
            object.symbols().filter(|(_, it)| !it.name.is_empty() && it.kind != SymbolKind::File);
        let mut named: Vec<_> = named.collect();
        named.sort_by_key(|(_, symbol)| symbol.binding == Binding::Local);

        let (mut symbols, mut renamed) =
            (alloc::vec![String::new(); object.symbols.len()], HashSet::new());
        let mut repeats = HashMap::<&str, usize>::new();
        for (id, own) in named {
            let mut name = Cow::from(&own.name);
            while taken.contains(&name) || name != own.name && all.contains(&*name) {
                let count = repeats.entry(&own.name).or_default();
                *count += 1;
                name = format!("{}.{count}", own.name).into();
                renamed.insert(id);
            }
            symbols[id.0] = symbol(target.arch(), &name);
            if own.binding != Binding::Local && name != own.name {
                let (old, new) = (quoted(&own.name), quoted(&name));
                warnings.add(
                    None,
                    None,
                    format_args!("the name {old} is taken, so a symbol is renamed {new}"),
                );
            }
            taken.insert(name);
        }

        let is_label =
            |rest: &str| rest.bytes().all(|byte| byte.is_ascii_hexdigit() || b"_p".contains(&byte));
        let like_labels =
            taken.iter().filter_map(|name| name.strip_prefix(".L")).filter(|rest| is_label(rest));
        let used: HashSet<_> =
            like_labels.map(|rest| rest.len() - rest.trim_start_matches('_').len()).collect();
        let underscores = (0..).find(|count| !used.contains(count)).unwrap_or_default();
        Self { symbols, renamed, prefix: format!(".L{}", "_".repeat(underscores)) }
    }

    /// Empty for a symbol with no name.
    pub fn of(&self, id: SymbolId) -> &str {
        &self.symbols[id.0]
    }

    pub fn is_renamed(&self, id: SymbolId) -> bool {
        self.renamed.contains(&id)
    }

    /// What the labels of a section start with. The first code section has the shortest.
    pub fn label_prefix(&self, id: SectionId, is_first: bool) -> String {
        if is_first { self.prefix.clone() } else { format!("{}{}_", self.prefix, id.0) }
    }
}
