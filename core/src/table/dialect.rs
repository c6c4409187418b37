//! How an architecture's sources differ from the usual ones, outside its instructions.

use macro_rules_attribute::derive;

use super::stored::Store;
use crate::expr::{Base, Notation, Part};

#[derive(Debug, Store!)]
pub struct Dialect {
    pub expressions: Notation,
    /// What starts a comment, besides `//`.
    pub comments: &'static [&'static str],
    /// What ends a statement within a line.
    pub separator: Option<&'static str>,
    /// What the labels that a listing makes up start with.
    pub label: &'static str,
    /// The lines that a listing starts with.
    pub preamble: &'static [&'static str],
    /// The instructions that alignment fills code with, the shortest first.
    pub padding: &'static [&'static str],
    /// A directive with perhaps its first words, and the common one that it stands for, likewise.
    /// One that stands for nothing is passed over. The longest come first.
    pub directives: &'static [(&'static str, &'static str)],
}

impl Dialect {
    /// What starts the comments that are written.
    pub fn comment(&self) -> &'static str {
        self.comments.first().unwrap_or(&"//")
    }

    /// Its own name for the directive `common`.
    pub fn spelling(&self, common: &'static str) -> &'static str {
        self.directives.iter().find(|it| it.1 == common).map_or(common, |it| it.0)
    }
}

Store!(Notation { radixes, here, parts });
Store!(Part {
    name,
    text,
    low,
    width,
    is_signed,
    is_negated,
    is_inverted,
    rounds,
    base,
    relocations,
    data
});
Store! {
    pub enum Base { Absolute, Relative, Paired, Linker }
}
