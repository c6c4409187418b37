//! Metadata as MessagePack, in both directions.

use alloc::format;
use alloc::vec::Vec;
use std::io;

use rmp::{Marker, decode, encode};

use super::{Budget, Metadata};
use crate::{Error, ErrorKind, Result, Span};

impl Metadata {
    /// Reads one value that takes up all of `bytes`.
    pub fn from_msgpack(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader { rest: bytes, length: bytes.len(), budget: Budget::default() };
        let value = reader.value(0)?;
        if reader.rest.is_empty() {
            Ok(value)
        } else {
            Err(reader.malformed("bytes follow its end"))
        }
    }

    /// The bytes that LLVM writes for it.
    pub fn to_msgpack(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).expect("a vector takes any bytes");
        bytes
    }

    fn write(&self, out: &mut Vec<u8>) -> io::Result<()> {
        let single_range = f64::from(f32::MIN_POSITIVE)..=f64::from(f32::MAX);
        match self {
            Self::Signed(value) => _ = encode::write_sint(out, *value)?,
            Self::Unsigned(value) => _ = encode::write_uint(out, *value)?,
            Self::Nil => encode::write_nil(out)?,
            Self::Bool(value) => encode::write_bool(out, *value)?,
            Self::Float(value) if single_range.contains(&value.abs()) => {
                encode::write_f32(out, *value as f32)?;
            }
            Self::Float(value) => encode::write_f64(out, *value)?,
            Self::String(text) => encode::write_str(out, text)?,
            Self::List(items) => {
                encode::write_array_len(out, items.len() as u32)?;
                items.iter().try_for_each(|item| item.write(out))?;
            }
            Self::Map(entries) => {
                encode::write_map_len(out, entries.len() as u32)?;
                entries.iter().try_for_each(|(key, value)| key.write(out).and(value.write(out)))?;
            }
        }
        Ok(())
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    length: usize,
    budget: Budget,
}

impl<'a> Reader<'a> {
    fn malformed(&self, why: &str) -> Error {
        let at = self.length - self.rest.len();
        let message = format!("the metadata is malformed at byte {at}: {why}");
        Error::new(ErrorKind::InvalidEncoding, Span::new(at, at), message)
    }

    fn take<T, E>(&mut self, read: fn(&mut &'a [u8]) -> Result<T, E>) -> Result<T> {
        read(&mut self.rest).map_err(|_| self.malformed("it ends in the middle of a value"))
    }

    /// A count of things that take a byte or more each, so that a false one is seen at once.
    fn count<E>(&mut self, read: fn(&mut &'a [u8]) -> Result<u32, E>) -> Result<usize> {
        let (count, left) = (self.take(read)? as usize, self.rest.len());
        if count > left {
            return Err(self.malformed(&format!("a length of {count}, with {left} bytes left")));
        }
        Ok(count)
    }

    fn value(&mut self, depth: usize) -> Result<Metadata> {
        use Marker::*;
        self.budget.spend(depth, 0)?;
        let first = self.rest.first().ok_or_else(|| self.malformed("a value is missing"))?;
        Ok(match Marker::from_u8(*first) {
            Null => self.take(decode::read_nil).map(|()| Metadata::Nil)?,
            True | False => Metadata::Bool(self.take(decode::read_bool)?),
            FixPos(_) | U8 | U16 | U32 | U64 => Metadata::Unsigned(self.take(decode::read_int)?),
            FixNeg(_) | I8 | I16 | I32 | I64 => {
                let value: i64 = self.take(decode::read_int)?;
                value.try_into().map_or(Metadata::Signed(value), Metadata::Unsigned)
            }
            F32 => Metadata::Float(self.take(decode::read_f32)?.into()),
            F64 => Metadata::Float(self.take(decode::read_f64)?),
            FixStr(_) | Str8 | Str16 | Str32 => {
                let length = self.count(decode::read_str_len)?;
                let (text, rest) = self.rest.split_at(length);
                let text = str::from_utf8(text).map_err(|_| self.malformed("text is not UTF-8"))?;
                self.rest = rest;
                Metadata::String(text.into())
            }
            FixArray(_) | Array16 | Array32 => {
                let items = 0..self.count(decode::read_array_len)?;
                Metadata::List(items.map(|_| self.value(depth + 1)).collect::<Result<_>>()?)
            }
            FixMap(_) | Map16 | Map32 => {
                let entries = 0..self.count(decode::read_map_len)?;
                Metadata::Map(entries.map(|_| self.entry(depth + 1)).collect::<Result<_>>()?)
            }
            _ => return Err(self.malformed("a binary or extension value, which YAML cannot hold")),
        })
    }

    fn entry(&mut self, depth: usize) -> Result<(Metadata, Metadata)> {
        let key = self.value(depth)?;
        if !key.is_scalar() {
            return Err(self.malformed("a key is a list or a map"));
        }
        Ok((key, self.value(depth)?))
    }
}
