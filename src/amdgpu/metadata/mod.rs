//! What a runtime is told about the kernels: YAML in a source, MessagePack in a note.

mod msgpack;
mod scalar;
pub mod schema;
mod simple_yaml;
mod value_kind;
mod yaml;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cmp::Ordering;

pub use self::value_kind::ValueKind;
use crate::{Error, ErrorKind, Result, Span};

/// How deeply lists and maps may nest.
const MAX_DEPTH: usize = 64;
/// How much memory one document may take, in bytes. A kernel's entry takes about 10 kB.
const MAX_SIZE: usize = 256 << 20;

/// A document of metadata, or a value within one. No key is special, so unknown ones are kept.
///
/// ```
/// use isaform::object::Metadata;
///
/// let mut metadata = Metadata::from_yaml("{ b: [1, two], a: true }")?;
/// metadata.insert("a", Metadata::Unsigned(7));
/// assert_eq!(metadata.get("a").and_then(Metadata::as_u64), Some(7));
/// assert_eq!(metadata.to_msgpack(), b"\x82\xa1a\x07\xa1b\x92\x01\xa3two");
/// # Ok::<(), isaform::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Metadata {
    /// A negative integer.
    Signed(i64),
    /// An integer from zero up.
    Unsigned(u64),
    /// No value.
    Nil,
    /// `true` or `false`.
    Bool(bool),
    /// Stored in 32 bits if it is within their range, as LLVM does.
    Float(f64),
    /// Text.
    String(String),
    /// Values in order.
    List(Vec<Self>),
    /// Keys and values, in the order that they are stored. No key is a list or a map.
    Map(Vec<(Self, Self)>),
}

impl Metadata {
    /// The value of `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        entries.iter().find(|(own, _)| own.as_str() == Some(key)).map(|(_, value)| value)
    }

    /// The value of `key`, to be changed.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Self::Map(entries) = self else { return None };
        entries.iter_mut().find(|(own, _)| own.as_str() == Some(key)).map(|(_, value)| value)
    }

    /// Sets `key` and returns true, if this is a map. A new key goes in its sorted place.
    pub fn insert(&mut self, key: &str, value: Self) -> bool {
        if let Some(old) = self.get_mut(key) {
            *old = value;
            return true;
        }
        let Self::Map(entries) = self else { return false };
        let key = Self::String(key.into());
        entries.insert(entries.partition_point(|(own, _)| own.order(&key).is_lt()), (key, value));
        true
    }

    /// Its items, or none if it is not a list.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// Its text, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// Its value, if it is an integer from zero up.
    pub fn as_u64(&self) -> Option<u64> {
        if let Self::Unsigned(value) = *self { Some(value) } else { None }
    }

    fn is_scalar(&self) -> bool {
        !matches!(self, Self::List(_) | Self::Map(_))
    }

    /// The order in which LLVM writes keys: by type, then by value.
    fn order(&self, other: &Self) -> Ordering {
        let rank = |value: &Self| match value {
            Self::Signed(_) => 0,
            Self::Unsigned(_) => 1,
            Self::Nil => 2,
            Self::Bool(_) => 3,
            Self::Float(_) => 4,
            _ => 5,
        };
        match (self, other) {
            (Self::Signed(a), Self::Signed(b)) => a.cmp(b),
            (Self::Unsigned(a), Self::Unsigned(b)) => a.cmp(b),
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => a.total_cmp(b),
            (Self::String(a), Self::String(b)) => a.cmp(b),
            _ => rank(self).cmp(&rank(other)),
        }
    }
}

/// Keeps a reader within the limits.
#[derive(Default)]
struct Budget {
    size: usize,
}

impl Budget {
    /// Accounts for one value at `depth` that owns `bytes` more.
    fn spend(&mut self, depth: usize, bytes: usize) -> Result<()> {
        self.size += size_of::<Metadata>() + bytes;
        let message = if depth > MAX_DEPTH {
            format!("the metadata nests more than {MAX_DEPTH} deep")
        } else if self.size > MAX_SIZE {
            format!("the metadata expands to more than {} MiB", MAX_SIZE >> 20)
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::LimitExceeded, Span::default(), message))
    }
}
