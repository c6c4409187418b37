//! The names of the styles.

use alloc::format;
use core::fmt;
use core::str::FromStr;

use super::Style;
use crate::{Error, ErrorKind, Result, Span};

impl Style {
    /// Every style.
    pub const ALL: &[Self] = &[Self::Number, Self::Asm, Self::Mir, Self::Ptx];

    /// What definitions and the command call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Number => "number",
            Self::Asm => "asm",
            Self::Mir => "mir",
            Self::Ptx => "ptx",
        }
    }
}

impl fmt::Display for Style {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Style {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut styles = Self::ALL.iter().copied();
        styles.clone().find(|style| style.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let message = format!("no style is named `{name}`");
            Error::new(ErrorKind::UnknownName, Span::new(0, name.len()), message)
                .suggesting(name, styles.by_ref().map(Self::name))
        })
    }
}
