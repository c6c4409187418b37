//! A data layout as MLIR imports it.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use super::{DataLayout, TABLE, Token, parse_tokens};

/// A `#dlti.dl_spec` attribute, and what is lost on the way to it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dlti {
    entries: Vec<(String, String)>,
    warnings: Vec<Warning>,
}

/// A way in which the attribute says something other than the string.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// DLTI has no entry for this token.
    Unhandled(Token),
    /// Two tokens set one thing. MLIR keeps the first, while LLVM obeys the later one.
    Disagreement {
        /// The token that MLIR keeps.
        first: Token,
        /// The token that it drops.
        later: Token,
    },
}

impl Token {
    /// Its key and value in DLTI.
    fn entry(&self) -> Option<(String, String)> {
        let dlti = self.rule.dlti.as_ref()?;
        let key = self.key().unwrap_or_default();
        let has_flags = self.word().is_none() && !self.letters().is_empty();
        if has_flags || self.name().is_some() || !dlti.only.is_empty() && !dlti.only.contains(&key)
        {
            return None;
        }
        let values =
            self.parameters().enumerate().filter(|&(index, _)| Some(index) != self.rule.key);
        let values: Vec<_> = values.map(|(_, (_, value))| value.to_string()).collect();
        let splat = match &values[..] {
            [first, rest @ ..] if rest.iter().all(|other| other == first) => first.clone(),
            _ => format!("[{}]", values.join(", ")),
        };
        let value = dlti.value.replace("{values}", &values.join(", ")).replace("{splat}", &splat);
        let name = dlti.zero_key.filter(|_| key == 0).unwrap_or(dlti.key);
        let word = self.word().unwrap_or_default();
        Some((name.replace("{key}", &key.to_string()), value.replace("{letter}", word)))
    }

    fn is_omitted(&self) -> bool {
        self.rule.dlti.as_ref().is_some_and(|dlti| dlti.omit_zero)
            && self.parameters().all(|(_, value)| value == 0)
    }
}

impl DataLayout {
    /// What MLIR's importer makes of it: its own defaults are appended, and of two tokens for one
    /// thing the first wins.
    pub fn to_dlti(&self) -> Dlti {
        let defaults = parse_tokens(TABLE.import_defaults).expect("tests read the defaults");
        let (mut entries, mut kept) = (Vec::new(), BTreeMap::new());
        for token in self.tokens().iter().chain(&defaults).filter(|token| !token.is_omitted()) {
            if let Some(entry) = token.entry().filter(|(key, _)| !kept.contains_key(key)) {
                kept.insert(entry.0.clone(), token);
                entries.push((token.key().is_none(), entry));
            }
        }
        // Entries for types come before those with a name.
        entries.sort_by_key(|&(is_named, _)| is_named);

        let unhandled = self.tokens().iter().filter(|token| token.entry().is_none());
        let disagreements =
            self.rows().filter(|&(_, is_default)| !is_default).filter_map(|(later, _)| {
                let entry = later.entry()?;
                let first =
                    *kept.get(&entry.0).filter(|first| first.entry().as_ref() != Some(&entry))?;
                Some(Warning::Disagreement { first: first.clone(), later: later.clone() })
            });
        Dlti {
            warnings: unhandled.cloned().map(Warning::Unhandled).chain(disagreements).collect(),
            entries: entries.into_iter().map(|(_, entry)| entry).collect(),
        }
    }
}

impl Dlti {
    /// Each key and its value, in MLIR's syntax.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The tokens that it leaves out.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

impl fmt::Display for Dlti {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries: Vec<_> =
            self.entries().map(|(key, value)| format!("{key} = {value}")).collect();
        write!(f, "#dlti.dl_spec<{}>", entries.join(", "))
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unhandled(token) => write!(f, "unhandled data layout token: {token}"),
            Self::Disagreement { first, later } => {
                write!(f, "duplicate tokens: MLIR keeps only `{first}`, but LLVM obeys `{later}`")
            }
        }
    }
}
