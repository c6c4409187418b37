//! A layout becomes a Rust type, so its names must be ones that Rust can have.

use std::collections::HashSet;

use crate::report::{Name, Report};

/// Names that no accessor can have: the types' own methods, and words that Rust keeps even raw.
const TAKEN: [&str; 7] = ["bits", "from_bits", "display", "from_bytes", "self", "super", "crate"];

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

/// The name of the type for the layout `name`.
pub fn type_name(name: &str) -> String {
    let words = name.split('_').filter(|word| !word.is_empty());
    let parts = words.map(|word| word.split_at(word.ceil_char_boundary(1)));
    parts.map(|(initial, rest)| initial.to_ascii_uppercase() + rest).collect()
}

pub fn check_type_names<'a>(names: impl Iterator<Item = &'a Name>, report: &Report) {
    let mut seen = HashSet::new();
    for name in names {
        if !is_identifier(name.get_ref()) || name.get_ref() == "self" {
            report.error(name.span(), format!("`{name}` cannot name a type; use snake_case"));
        } else if !seen.insert(type_name(name.get_ref())) {
            report.error(name.span(), format!("another type is `{}`", type_name(name.get_ref())));
        }
    }
}

pub fn check_accessor_names<'a>(names: impl Iterator<Item = &'a Name>, report: &Report) {
    for name in names {
        let text = name.get_ref().as_str();
        if !is_identifier(text) || TAKEN.contains(&text) || text.starts_with("with_") {
            report.error(name.span(), format!("`{name}` cannot name an accessor"));
        }
    }
}
