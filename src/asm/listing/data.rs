//! The lines of data.

use core::fmt::Write;
use core::ops::Range;
use std::io;

use super::annotations::Annotation;
use super::names::Quoted;
use super::printer::{Plus, SectionPrinter};
use crate::object::RelocationKind;
use crate::table::{Relocation, RelocationValue};
use crate::text::Out;

/// How many bytes a line of numbers has, and the fewest zeros that are counted instead.
const ROW: usize = 16;
/// The most and the fewest characters of a line of text.
const TEXT_ROW: usize = 96;
const SHORTEST_TEXT: usize = 6;

impl SectionPrinter<'_, '_> {
    pub fn data(&mut self, range: Range<usize>) -> io::Result<()> {
        let mut offset = range.start;
        while offset < range.end {
            let annotations = self.open(offset as u64..offset as u64 + 1);
            let stop = self.next_stop().min(range.end as u64) as usize;
            let value = annotations.clone().find_map(|annotation| {
                Some((annotation, self.relocated(annotation, stop - offset)?))
            });
            offset += match value {
                Some((_, size)) => size,
                None => self.plain(&self.annotations.data[offset..stop]),
            };
            self.close(offset as u64, annotations, value.map(|(annotation, _)| annotation));
            self.printer.flush_if_full()?;
        }
        Ok(())
    }

    /// Writes the zeros of a section that stores none.
    pub fn reserved(&mut self, size: u64) -> io::Result<()> {
        let mut offset = 0;
        while offset < size {
            self.open(offset..offset + 1);
            let length = self.next_stop().min(size) - offset;
            self.printer.line(format_args!("\t.zero {length}"));
            self.printer.flush_if_full()?;
            offset += length;
        }
        Ok(())
    }

    /// Writes a relocation as a value and returns its size, if it has a spelling and fits `room`.
    fn relocated(&mut self, annotation: usize, room: usize) -> Option<usize> {
        let Annotation::Relocation { kind, ref symbol, addend, .. } =
            self.annotations.list[annotation].1
        else {
            return None;
        };
        let directive = match kind.size() {
            size if size > room => return None,
            1 => ".byte",
            2 => ".short",
            4 => ".long",
            8 => ".quad",
            _ => return None,
        };
        // Where the machine has a pair of relocations for it, a difference would get those.
        let has_pair = RelocationKind::pair(self.printer.format, kind.size()).is_some();
        let is_like = |it: &&Relocation| {
            (it.value, it.part, it.size) == (kind.0.value, kind.0.part, kind.0.size)
        };
        let is_plain =
            kind.is_whole() && self.printer.format.relocations.iter().find(is_like) == Some(kind.0);
        let can_specify = self.printer.type_mark == '@';
        let (out, addend) = (&mut self.printer.out, Plus(addend));
        _ = match (kind.0.value, kind.specifier()) {
            (RelocationValue::Absolute, _) if is_plain => {
                writeln!(out, "\t{directive} {symbol}{addend}")
            }
            (RelocationValue::Relative, None) if !has_pair => {
                writeln!(out, "\t{directive} {symbol}{addend}-.")
            }
            (_, specifier) => writeln!(
                out,
                "\t{directive} {symbol}@{}{addend}",
                specifier.filter(|_| can_specify)?
            ),
        };
        Some(kind.size())
    }

    /// Writes one line from the start of `bytes`, and returns how many it took.
    fn plain(&mut self, bytes: &[u8]) -> usize {
        let out = &mut self.printer.out;
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        if zeros >= ROW {
            let zeros = if zeros == bytes.len() { zeros } else { zeros / 4 * 4 };
            _ = writeln!(out, "\t.zero {zeros}");
            return zeros;
        }
        let is_text = |byte: &&u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
        let text = &bytes[..bytes.iter().take(TEXT_ROW).take_while(is_text).count()];
        let is_ended = bytes.get(text.len()) == Some(&0);
        if text.len() >= ROW
            || is_ended && (text.len() >= SHORTEST_TEXT || self.annotations.is_text)
        {
            _ = writeln!(out, "\t{} {}", if is_ended { ".asciz" } else { ".ascii" }, Quoted(text));
            return text.len() + usize::from(is_ended);
        }
        let (directive, size) = if bytes.len() >= 4 { ("\t.long ", 4) } else { ("\t.byte ", 1) };
        let row = &bytes[..bytes.len().min(ROW) / size * size];
        for (index, item) in row.chunks(size).enumerate() {
            out.push_str(if index == 0 { directive } else { ", " });
            _ = out.padded_hex(self.printer.byte_order.read(item), 2 * size);
        }
        out.push_str("\n");
        row.len()
    }
}
