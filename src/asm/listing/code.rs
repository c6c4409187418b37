//! The lines of instructions.

use alloc::format;
use alloc::string::String;
use core::fmt::Write;
use core::ops::Range;
use std::io;

use super::annotations::Annotation;
use super::find_labels;
use super::printer::{Plus, Printer, SectionPrinter};
use super::text_cache::Encoding;
use crate::expr::AllDeferred;
use crate::table::{RelocationPart, RelocationValue};
use crate::text::{Cursor, Line, Out};
use crate::{Arch, Decoded, Instruction, Statement};

/// How many characters, with the tab, come before addresses and bytes.
const COMMENT_COLUMN: usize = 65;

impl SectionPrinter<'_, '_> {
    pub fn code(&mut self, arch: &'static Arch, range: Range<usize>) -> io::Result<()> {
        self.printer.enter_mode(arch);
        self.printer.high.reset();
        self.printer.cache.enter(arch);
        let (mut label, mut stop) = (String::new(), self.next_stop());
        let (code, mut end) = (&self.annotations.data[..range.end], range.start);
        while end < range.end {
            let (offset, outline) = (end, self.annotations.outlines[self.next_outline]);
            self.next_outline += 1;
            end += outline.len();
            if stop < end as u64 && self.next_annotation() < end as u64 {
                self.annotated_line(&decode(arch, code, offset), &mut label);
                stop = self.next_stop();
                self.printer.flush_if_full()?;
                continue;
            } else if stop < end as u64 {
                self.open(offset as u64..end as u64);
                stop = self.next_stop();
            }
            let start = self.printer.out.len();
            let encoding = Encoding::new(&code[offset..], outline.len(), self.printer.high.bits);
            let encoding = encoding.filter(|_| outline.is_plain());
            if let Some(encoding) = encoding
                && let Some((text, high)) = self.printer.cache.get(encoding)
            {
                self.printer.out.push(text);
                self.printer.high.bits = high;
            } else {
                self.new_line(&decode(arch, code, offset), encoding, &mut label);
            }
            self.end_line(offset..end, start);
            self.printer.flush_if_full()?;
        }
        Ok(())
    }

    /// Writes a line that the cache lacks, and keeps its text if it has an `encoding` to go by.
    #[inline(never)]
    fn new_line(&mut self, decoded: &Decoded<'_>, encoding: Option<Encoding>, label: &mut String) {
        let start = self.printer.out.len();
        self.line(decoded, None, label);
        if let Some(encoding) = encoding {
            let Printer { cache, out, high, .. } = &mut *self.printer;
            cache.insert(encoding, &out.as_bytes()[start..], high.bits);
        }
    }

    #[cold]
    fn annotated_line(&mut self, decoded: &Decoded<'_>, label: &mut String) {
        let (offset, end) = (decoded.offset, (decoded.offset + decoded.bytes.len()) as u64);
        let annotations = self.open(offset as u64..end);
        if self.annotations.list[annotations.clone()]
            .iter()
            .any(|(_, annotation)| matches!(annotation, Annotation::Anchor))
        {
            _ = write!(self.printer.out, "{}:", self.annotations.labels.anchor(offset));
        }
        let start = self.printer.out.len();
        if let Some(instruction) = decoded.instruction.filter(|it| it.arch().dialect().is_some())
            && let Some(written) =
                annotations.clone().find(|&it| self.print_relocated(&instruction, offset, it))
        {
            self.end_line(offset..end as usize, start);
            return self.close(end, annotations, Some(written));
        }
        let symbolic = decoded.instruction.as_ref().and_then(|instruction| {
            annotations
                .clone()
                .find_map(|index| Some((index, self.operand(instruction, offset, index)?)))
        });
        let is_text = self.line(decoded, symbolic.as_ref().map(|it| &*it.1), label);
        self.end_line(offset..end as usize, start);
        self.close(end, annotations, symbolic.filter(|_| is_text).map(|(index, _)| index));
    }

    /// Writes a line up to its comment, and says whether it is an instruction and not data.
    fn line(&mut self, decoded: &Decoded<'_>, operand: Option<&str>, label: &mut String) -> bool {
        let (options, offset) = (self.printer.options, decoded.offset);
        _ = self.printer.out.ascii(b"\t");
        let start = self.printer.out.len();
        let mut is_text = false;
        if let Some(instruction) = &decoded.instruction {
            let target = instruction
                .branch_offset()
                // With a label, it would be padded.
                .filter(|_| !instruction.has_faulty_distance())
                .and_then(|it| find_labels::target(self.annotations.data, offset, it));
            let target =
                target.filter(|_| !self.annotations.anchors.contains_key(&offset)).map(|target| {
                    label.clear();
                    self.annotations.labels.write(target as u64, label);
                    label.as_str()
                });
            let symbol = operand.or(target);
            let printed = self.print_with_label(instruction, offset, symbol);
            let (out, high) = (&mut self.printer.out, &mut self.printer.high);
            let printed = printed.unwrap_or_else(|| high.print(instruction, symbol, out));
            is_text = printed.portable || !options.portable;
            if !is_text {
                out.truncate(start);
                write_data(&instruction.arch().data(decoded.bytes), self.printer.hex_prefix, out);
                _ = write!(out, " {} ", self.printer.comment);
                high.print(instruction, symbol, out);
            }
            high.step(instruction);
        } else {
            write_data(decoded, self.printer.hex_prefix, &mut self.printer.out);
        }
        is_text
    }

    /// Ends the line that began at `start` in the output, and that stands for these bytes.
    #[inline(always)]
    fn end_line(&mut self, bytes: Range<usize>, start: usize) {
        if self.printer.options.addresses | self.printer.options.bytes {
            self.comment(bytes, start);
        }
        _ = self.printer.out.ascii(b"\n");
    }

    #[inline(never)]
    fn comment(&mut self, bytes: Range<usize>, line_start: usize) {
        let (out, options) = (&mut self.printer.out, self.printer.options);
        let gap = COMMENT_COLUMN.saturating_sub(out.len() - line_start);
        _ = write!(out, "{:gap$} {}", "", self.printer.comment);
        if options.addresses {
            _ = write!(out, " {:08x}:", self.annotations.address.wrapping_add(bytes.start as u64));
        }
        for word in self.annotations.data[bytes]
            .chunks(self.printer.word_size.min(8))
            .filter(|_| options.bytes)
        {
            _ = write!(out, " {:01$X}", self.printer.byte_order.read(word), 2 * word.len());
        }
    }

    /// The symbolic form of the literal or the branch target, if the annotation gives it one.
    fn operand(
        &self,
        instruction: &Instruction,
        offset: usize,
        annotation: usize,
    ) -> Option<String> {
        let (at, annotation) = &self.annotations.list[annotation];
        let labels = &self.annotations.labels;
        if let Annotation::Relocation { kind, symbol, addend, .. } = annotation
            && kind.0.value == RelocationValue::Branch
        {
            let is_own = *at == offset as u64 && instruction.branch_offset().is_some();
            return is_own.then(|| format!("{symbol}{}", Plus(*addend)));
        }
        let literal = instruction.literal().filter(|it| *at == (offset + it.offset) as u64)?;
        let text = match *annotation {
            Annotation::Distance { target, anchor, less, part } => {
                let (target, anchor) = (labels.name(target as u64), labels.anchor(anchor));
                let distance = format!("{target}-{anchor}{}", Plus(-less));
                if part == RelocationPart::High { format!("({distance})>>32") } else { distance }
            }
            Annotation::Relocation { kind, ref symbol, addend, anchor, .. } => {
                // With no specifier, a symbol as an operand stands for the distance to it.
                let is_plain = kind.is_relative() && kind.size() == literal.size;
                let specifier = kind.specifier().map(|it| format!("@{it}"));
                let specifier = specifier
                    .or(is_plain.then(String::new))
                    .filter(|_| kind.size() <= literal.size)?;
                // Spelt so, it stays right if a line is put in between the anchor and here.
                match anchor.filter(|&anchor| anchor <= offset && kind.specifier().is_some()) {
                    Some(anchor) => {
                        let rest = Plus(addend.wrapping_sub((offset - anchor) as i64));
                        format!("{symbol}{specifier}+(.-{}){rest}", labels.anchor(anchor))
                    }
                    None => format!("{symbol}{specifier}{}", Plus(addend)),
                }
            }
            _ => return None,
        };
        takes_symbol(instruction, self.printer.options.portable).then_some(text)
    }
}

#[cold]
fn write_data(data: &Decoded<'_>, hex_prefix: &str, out: &mut Line) {
    out.push_str(&format!("{data}").replace("0x", hex_prefix));
}

#[inline(always)]
fn decode<'a>(arch: &'static Arch, code: &'a [u8], offset: usize) -> Decoded<'a> {
    let mut decoded = arch.decoder(&code[offset..]).next().unwrap_or(Decoded::data(&[]));
    decoded.offset = offset;
    decoded
}

/// Whether the instruction assembles to the same encoding with a symbol for its literal.
fn takes_symbol(instruction: &Instruction, must_be_portable: bool) -> bool {
    const SYMBOL: &str = ".Lsymbol";
    let mut line = Line::new();
    instruction.print(&mut line, Some(SYMBOL));
    // LLVM takes only constants in `lit()` and its kin.
    let is_wrapped =
        line.as_str().split_once(SYMBOL).is_none_or(|(before, _)| !before.ends_with(' '));
    let statement =
        Statement::parse(instruction.arch(), &mut Cursor::new(line.as_str()), &mut AllDeferred);
    let Ok((again, _)) = statement.and_then(|statement| statement.encode_deferred()) else {
        return false;
    };
    let head = instruction.literal().map_or(0, |literal| literal.offset);
    again.len() == instruction.len()
        && again.to_bytes()[..head] == instruction.to_bytes()[..head]
        && !(is_wrapped && must_be_portable)
}
