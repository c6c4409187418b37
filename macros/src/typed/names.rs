//! Rust's names for those of the definitions, which may be any text.

use std::collections::HashSet;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Span};

/// The words that cannot be names even raw.
const KEYWORDS: [&str; 5] = ["_", "self", "Self", "super", "crate"];

/// The names of one scope. One that is taken gets `_` at its end.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    /// A scope in which `taken` are.
    pub fn without(taken: &[&str]) -> Self {
        Self(taken.iter().map(|&name| name.into()).collect())
    }

    /// For a type or a variant.
    pub fn of_type(&mut self, words: &str) -> Ident {
        self.exactly(words.to_upper_camel_case())
    }

    pub fn constant(&mut self, words: &str) -> Ident {
        self.exactly(words.to_shouty_snake_case())
    }

    pub fn field(&mut self, words: &str) -> Ident {
        self.exactly(words.to_snake_case())
    }

    /// For a name that has the right case already.
    pub fn exactly(&mut self, mut name: String) -> Ident {
        name.retain(|it| it.is_ascii_alphanumeric() || it == '_');
        if !name.starts_with(|it: char| it.is_ascii_alphabetic()) {
            name.insert(0, '_');
        }
        while KEYWORDS.contains(&&*name) || !self.0.insert(name.clone()) {
            name.push('_');
        }
        // Only a word in lower case can be another keyword.
        match name.bytes().all(|it| it.is_ascii_lowercase()) {
            true => Ident::new_raw(&name, Span::call_site()),
            false => Ident::new(&name, Span::call_site()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_a_name_of_its_own() {
        let mut names = Names::without(&["View"]);
        let types = ["fence.tso", "fence_tso", "view", "self", "2d", "+", "é"];
        let types = types.map(|words| names.of_type(words).to_string());
        assert_eq!(types, ["FenceTso", "FenceTso_", "View_", "Self_", "_2d", "__", "___"]);
        assert_eq!(["type", "crate"].map(|it| names.field(it).to_string()), ["r#type", "crate_"]);
        assert_eq!(names.constant("$zero"), "ZERO");
    }
}
