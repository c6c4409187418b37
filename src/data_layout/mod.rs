//! LLVM's data-layout strings: read, printed back, queried, and imported as MLIR does.
//!
//! ```
//! use isaform::data_layout::{DataLayout, Type};
//!
//! let layout: DataLayout = "e-i64:64-v96:128-ni:7".parse()?;
//! assert_eq!(layout.to_string(), "e-i64:64-v96:128-ni:7");
//! assert_eq!(layout.alignment(Type::Integer(48)).abi, 8);
//! assert_eq!(layout.size(Type::Vector(96)), Some(16));
//!
//! let dlti = layout.to_dlti();
//! assert!(dlti.to_string().starts_with("#dlti.dl_spec<i64 = dense<64> : vector<2xi64>, "));
//! assert_eq!(dlti.warnings().len(), 2); // DLTI has no entries for `v` and `ni`.
//! # Ok::<(), isaform::Error>(())
//! ```

mod dlti;
mod query;
mod token;

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::str::FromStr;

pub use dlti::{Dlti, Warning};
pub use query::{Alignment, Type};
pub use token::Token;

use crate::defs::data_layout::TABLE;
use crate::{Error, ErrorKind, Result, Span};

/// A data layout, which keeps every token as it was written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DataLayout {
    /// LLVM's defaults, then those of the string.
    tokens: Vec<Token>,
    defaults: usize,
}

fn parse_tokens(text: &str) -> Result<Vec<Token>> {
    let (mut start, mut names) = (0, BTreeSet::new());
    let tokens = text.split('-').filter(|_| !text.is_empty()).map(|token| {
        let span = Span::new(start, start + token.len());
        start = span.end() + 1;
        let token: Token = token.parse().map_err(|error: Error| error.at(span))?;
        match token.name() {
            Some(name) if !names.insert(name.to_string()) => {
                let message = format!("bad token `{token}`: an earlier token has this name");
                Err(Error::new(ErrorKind::Repeated, span, message))
            }
            _ => Ok(token),
        }
    });
    tokens.collect()
}

impl DataLayout {
    /// The tokens of the string, in its order.
    pub fn tokens(&self) -> &[Token] {
        &self.tokens[self.defaults..]
    }

    /// The tokens that hold for LLVM: its defaults too, and none that a later one replaces.
    pub fn effective(&self) -> impl Iterator<Item = &Token> {
        self.rows().map(|(token, _)| token)
    }

    /// Each effective token, and whether it is a default.
    fn rows(&self) -> impl Iterator<Item = (&Token, bool)> {
        let mut seen = BTreeSet::new();
        let mut rows: Vec<_> = (self.tokens.iter().enumerate().rev())
            .filter(|(_, token)| token.adds_up() || seen.insert((token.kind(), token.key())))
            .map(|(index, token)| (token, index < self.defaults))
            .collect();
        rows.reverse();
        rows.into_iter()
    }

    /// The effective tokens for a person to read: one to a line, with every parameter named.
    pub fn to_table(&self) -> String {
        let mut rows: Vec<_> = self.rows().collect();
        rows.sort_by_key(|(token, _)| (token.kind(), token.key()));
        let text_width = rows.iter().map(|(token, _)| token.to_string().len()).max().unwrap_or(0);
        let kind_width = rows.iter().map(|(token, _)| token.kind().len()).max().unwrap_or(0);
        let lines = rows.into_iter().map(|(token, is_default)| {
            let (text, kind, meaning) = (token.to_string(), token.kind(), token.meaning());
            let note = if is_default { " (default)" } else { "" };
            format!("{text:text_width$}  {kind:kind_width$}  {meaning}{note}")
                .trim_end()
                .to_string()
                + "\n"
        });
        lines.collect()
    }
}

impl FromStr for DataLayout {
    type Err = Error;

    /// Accepts what LLVM accepts. An error names the token at fault, and its span is that token.
    fn from_str(text: &str) -> Result<Self> {
        let mut tokens = parse_tokens(TABLE.defaults)?;
        let defaults = tokens.len();
        tokens.extend(parse_tokens(text)?);
        Ok(Self { tokens, defaults })
    }
}

impl fmt::Display for DataLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = |index| if index == 0 { "" } else { "-" };
        let mut tokens = self.tokens().iter().enumerate();
        tokens.try_for_each(|(index, token)| write!(f, "{}{token}", separator(index)))
    }
}

/// Runs the examples of the manual's page.
#[cfg(doctest)]
#[doc = include_str!("../../docs/data-layouts.md")]
struct Manual;
