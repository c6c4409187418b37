//! The text of one YAML scalar, in both directions.
//!
//! LLVM takes the type from the text alone, quoted or not; only a tag such as `!str` overrides it.

use alloc::string::String;
use core::fmt::{self, Write};

use super::Metadata;

/// The value of `text`, or nothing if it is not of the type that `tag` asks for.
pub fn parse(text: &str, tag: Option<&str>) -> Option<Metadata> {
    match tag {
        Some("int") => integer(text),
        Some("nil") => Some(Metadata::Nil),
        Some("bool") => boolean(text),
        Some("float") => float(text),
        Some(_) => Some(Metadata::String(text.into())),
        None => Some(untagged(text).unwrap_or_else(|| Metadata::String(text.into()))),
    }
}

fn untagged(text: &str) -> Option<Metadata> {
    integer(text).or_else(|| boolean(text)).or_else(|| float(text))
}

fn integer(text: &str) -> Option<Metadata> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (radix, prefix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, 2),
        [b'0', b'b' | b'B', ..] => (2, 2),
        [b'0', b'o', ..] => (8, 2),
        [b'0', _, ..] => (8, 1),
        _ => (10, 0),
    };
    let digits = Some(&digits[prefix..]).filter(|digits| !digits.starts_with('+'))?;
    match u64::from_str_radix(digits, radix).ok()? {
        size @ 1.. if text.starts_with('-') => {
            0i64.checked_sub_unsigned(size).map(Metadata::Signed)
        }
        value => Some(Metadata::Unsigned(value)),
    }
}

fn boolean(text: &str) -> Option<Metadata> {
    text.parse().ok().map(Metadata::Bool)
}

fn float(text: &str) -> Option<Metadata> {
    text.trim_ascii_start().parse().ok().map(Metadata::Float)
}

/// Writes a scalar, or an empty list or map.
pub fn print(value: &Metadata, out: &mut String) -> fmt::Result {
    match value {
        Metadata::Signed(value) => write!(out, "{value}"),
        Metadata::Unsigned(value) => write!(out, "{value}"),
        Metadata::Nil => out.write_str("!nil \"\""),
        Metadata::Bool(value) => write!(out, "{value}"),
        Metadata::Float(value) => write!(out, "{value:?}"),
        Metadata::String(text) => print_string(text, out),
        Metadata::List(_) => out.write_str("[]"),
        Metadata::Map(_) => out.write_str("{}"),
    }
}

/// Quotes all but simple names, since an assembler reads the text before YAML's parser does.
fn print_string(text: &str, out: &mut String) -> fmt::Result {
    let word = text.strip_prefix('.').unwrap_or(text);
    let is_word = word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    // Older versions of LLVM take these for truth values.
    let is_truth = ["y", "n", "yes", "no", "on", "off", "true", "false"]
        .iter()
        .any(|truth| truth.eq_ignore_ascii_case(text));
    if !is_word || is_truth || untagged(text).is_some() {
        out.push_str("!str ");
    }
    let ends_block = text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(".end"));
    let is_simple = text.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    if is_word && is_simple && !ends_block {
        return out.write_str(text);
    }
    out.push('"');
    text.chars().try_for_each(|c| match c {
        '"' | '\\' => write!(out, "\\{c}"),
        '\n' => out.write_str("\\n"),
        ' '..='~' => out.write_char(c),
        ..='\u{ffff}' => write!(out, "\\u{:04x}", u32::from(c)),
        _ => write!(out, "\\U{:08x}", u32::from(c)),
    })?;
    out.write_char('"')
}
