//! A value with the place where it is written.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Range;

use serde::Deserialize;

/// A byte range in the concatenation of all definition files.
pub type Span = Range<usize>;

/// A name as written in a definition.
pub type Name = Spanned<String>;

/// It compares and hashes as its value. Unlike `toml`'s own, it can have a JSON schema.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(transparent)]
pub struct Spanned<T>(toml::Spanned<T>);

impl<T> Spanned<T> {
    pub fn new(span: Span, value: T) -> Self {
        Self(toml::Spanned::new(span, value))
    }

    pub fn span(&self) -> Span {
        self.0.span()
    }

    pub fn get_ref(&self) -> &T {
        self.0.get_ref()
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

impl Name {
    /// Another name at the same place, such as one word of this.
    pub fn with(&self, text: &str) -> Self {
        Self::new(self.span(), text.into())
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        self.get_ref()
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self.get_ref()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.get_ref())
    }
}
