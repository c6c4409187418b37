//! Bytes to instructions.

use alloc::format;
use alloc::vec::Vec;
use core::fmt;
use core::iter::FusedIterator;

use crate::table::{HEAD_SIZE, Kind, Meaning, Shape, Tail};
use crate::text::Hex;
use crate::{Arch, ByteOrder, Error, ErrorKind, Instruction, Result, Span};

/// Decodes a stream of machine code. It stays in step over what it cannot decode.
#[derive(Debug, Clone)]
pub struct Decoder<'a> {
    arch: &'static Arch,
    rest: &'a [u8],
    offset: usize,
}

/// One instruction's worth of a stream. It prints as the instruction, or else as data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decoded<'a> {
    /// Where it starts in the stream.
    pub offset: usize,
    /// Its bytes. For an unknown instruction, as many as its format has.
    pub bytes: &'a [u8],
    /// `None` for an unknown opcode, a reserved value or a cut-off end.
    pub instruction: Option<Instruction>,
    /// That of the numbers which it prints as, if it is data.
    pub(crate) byte_order: ByteOrder,
}

impl Arch {
    /// Decodes the instruction at the start of `bytes`.
    #[inline]
    pub fn decode(&'static self, bytes: &[u8]) -> Result<Instruction> {
        self.decode_or_length(bytes).map_err(|length| self.decode_error(length, bytes.len()))
    }

    /// Decodes bytes that must be one instruction's worth, known or not.
    pub fn decode_exactly<'a>(&'static self, bytes: &'a [u8]) -> Result<Decoded<'a>> {
        let decoded = self.decode_or_length(bytes);
        let length = decoded.map_or_else(|length| length, |instruction| instruction.len());
        let error = match bytes.len().checked_sub(length) {
            Some(0) => return Ok(Decoded { instruction: decoded.ok(), ..self.data(bytes) }),
            Some(extra) => {
                let message =
                    format!("the instruction ends after {length} bytes, and {extra} more follow");
                Error::new(ErrorKind::InvalidEncoding, Span::new(length, bytes.len()), message)
            }
            None => self.decode_error(length, bytes.len()),
        };
        // Listings show words, whose bytes are the other way round.
        let words = bytes.chunks(self.word_size());
        let turned: Vec<_> = words.flat_map(|word| word.iter().rev().copied()).collect();
        Err(match self.decode_or_length(&turned) {
            Ok(instruction) if instruction.len() == bytes.len() => error.with_help(format!(
                "bytes go in memory order, so if these are words, write `{}`",
                Hex(turned)
            )),
            _ => error,
        })
    }

    /// Decodes all of `bytes`.
    ///
    /// ```
    /// let code = [0x00, 0x00, 0x80, 0xbf, 0xff, 0xff, 0xff, 0xff, 0x00, 0x00, 0xb0, 0xbf];
    /// let lines: Vec<_> = isaform::gfx1250::ARCH.decoder(&code).map(|it| it.to_string()).collect();
    /// assert_eq!(lines, ["s_nop 0", ".long 0xffffffff", "s_endpgm"]);
    /// ```
    pub fn decoder<'a>(&'static self, bytes: &'a [u8]) -> Decoder<'a> {
        Decoder { arch: self, rest: bytes, offset: 0 }
    }

    /// `bytes` as data in this processor's byte order, whatever they decode as.
    #[inline(always)]
    pub fn data<'a>(&self, bytes: &'a [u8]) -> Decoded<'a> {
        Decoded { byte_order: self.byte_order(), ..Decoded::data(bytes) }
    }

    #[cold]
    fn decode_error(&self, length: usize, available: usize) -> Error {
        let span = Span::new(0, length.min(available));
        if length > available {
            let message =
                format!("the instruction has {length} bytes, and only {available} are here");
            return Error::new(ErrorKind::Truncated, span, message);
        }
        Error::new(
            ErrorKind::InvalidEncoding,
            span,
            format!("these {length} bytes are not a {self} instruction"),
        )
    }

    /// The instruction, or else the length that one starting with these bits has.
    #[inline(always)]
    fn decode_or_length(&'static self, bytes: &[u8]) -> Result<Instruction, usize> {
        let bits = self.first_bits(bytes);
        let mut longest = 0;
        for index in self.isa.candidates_for(bits) {
            let (form, shape) = self.form(index);
            if (bits ^ form.bits) & shape.fixed != 0 || !self.has(shape) {
                continue;
            }
            let verdict = shape.precheck.check(bits);
            debug_assert!(verdict.literal_size.is_none_or(|size| shape.scan(bits) == (size, true)));
            let (literal_size, is_valid) =
                verdict.literal_size.map_or_else(|| shape.scan(bits), |size| (size, true));
            let length = shape.size + literal_size;
            if is_valid
                && usize::from(length) <= bytes.len()
                && let Some(tail) = shape.tail(bytes)
            {
                let (bits, is_known_legal) = (cut(bits, length), verdict.is_legal);
                let arch = self;
                return Ok(Instruction {
                    bits,
                    tail,
                    arch,
                    shape,
                    form: index,
                    length,
                    is_known_legal,
                });
            }
            longest = longest.max(length.into());
        }
        Err(longest.max(self.format_length(bits)))
    }

    /// As many of `bytes` as fields can reach, with zeros past their end.
    #[inline(always)]
    fn first_bits(&self, bytes: &[u8]) -> u128 {
        self.turn_units(match bytes.first_chunk() {
            Some(&chunk) => u128::from_le_bytes(chunk),
            None => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)),
        })
    }

    /// From the order of bytes in memory to that in which fields count bits, or back.
    #[inline(always)]
    #[doc(hidden)]
    pub fn turn_units(&self, bits: u128) -> u128 {
        #[inline(never)]
        fn turn(bits: u128, unit: u8) -> u128 {
            let mut bytes = bits.to_le_bytes();
            bytes.chunks_exact_mut(unit.into()).for_each(<[u8]>::reverse);
            u128::from_le_bytes(bytes)
        }

        match self.isa.turned_unit {
            0 => bits,
            unit => turn(bits, unit),
        }
    }

    /// Decodes the instruction whose fields are in `bits`.
    #[doc(hidden)]
    pub fn decode_bits(&'static self, bits: u128) -> Option<Instruction> {
        self.decode_or_length(&Instruction::padded(self.turn_units(bits))).ok()
    }

    #[cold]
    fn format_length(&self, bits: u128) -> usize {
        let format = self.isa.formats.iter().find(|format| {
            bits & format.mask == format.bits && format.when.iter().all(|when| when.holds(bits))
        });
        format.map_or(self.word_size(), |format| {
            let literals = format.literals.iter().filter(|(when, _)| when.holds(bits));
            usize::from(format.size + literals.map(|(_, size)| *size).max().unwrap_or(0))
        })
    }
}

/// The first `length` bytes of `bits`.
#[inline(always)]
fn cut(bits: u128, length: u8) -> u128 {
    bits & !u128::MAX.unbounded_shl(u8::BITS * u32::from(length))
}

impl Shape {
    /// The tail of the instruction in `bytes`. Those of its bytes that no operand has must be 0.
    #[inline(always)]
    pub(super) fn tail(&self, bytes: &[u8]) -> Option<Tail> {
        if usize::from(self.size) <= HEAD_SIZE {
            Some(Tail::default())
        } else {
            self.own_tail(bytes)
        }
    }

    #[cold]
    fn own_tail(&self, bytes: &[u8]) -> Option<Tail> {
        let (given, mut tail) = (bytes.get(HEAD_SIZE..self.size.into())?, Tail::default());
        for slot in self.slots.iter().flat_map(|slot| slot.cases()) {
            if let Kind::InTail { codes, byte } = slot.kind {
                let byte = usize::from(byte);
                tail[byte] = given[byte];
                codes.choice(given[byte].into())?;
            }
        }
        tail.starts_with(given).then_some(tail)
    }

    /// Whether the text of `bits` leaves out the optional operands.
    #[inline]
    pub(super) fn omits_optional(&self, bits: u128) -> bool {
        usize::from(self.fewest_operands) < self.slots.len()
            && !self.slots.iter().any(|slot| slot.must_be_written(bits))
    }

    /// The size of the literal that `bits` call for, and whether every field has a meaning.
    #[inline(never)]
    fn scan(&self, bits: u128) -> (u8, bool) {
        let (mut literal_size, mut is_valid) = (0, true);
        for slot in self.slots {
            let Some(slot) = slot.selected(bits) else { return (literal_size, false) };
            match slot.kind {
                Kind::Coded { codes } => {
                    match codes.choice(slot.field.get(bits)).map(|choice| &choice.meaning) {
                        Some(&Meaning::Literal { size }) => {
                            is_valid &= literal_size == 0 || literal_size == size;
                            literal_size = literal_size.max(size);
                        }
                        Some(_) => {}
                        None => is_valid &= slot.is_optional() && self.omits_optional(bits),
                    }
                }
                Kind::Number { number } => is_valid &= number.is_valid(slot.field, bits),
                _ => {}
            }
        }
        (literal_size, is_valid && self.modifiers.iter().all(|modifier| modifier.is_valid(bits)))
    }
}

impl<'a> Decoded<'a> {
    /// `bytes` as little-endian data, whatever they decode as.
    #[inline(always)]
    pub fn data(bytes: &'a [u8]) -> Self {
        Self { offset: 0, bytes, instruction: None, byte_order: ByteOrder::Little }
    }
}

impl<'a> Iterator for Decoder<'a> {
    type Item = Decoded<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Decoded<'a>> {
        if self.rest.is_empty() {
            return None;
        }
        let decoded = self.arch.decode_or_length(self.rest);
        let length = decoded.map_or_else(|length| length.min(self.rest.len()), |it| it.len());
        let (offset, bytes) = (self.offset, &self.rest[..length]);
        self.rest = &self.rest[length..];
        self.offset += length;
        Some(Decoded { offset, instruction: decoded.ok(), ..self.arch.data(bytes) })
    }
}

impl FusedIterator for Decoder<'_> {}

impl fmt::Display for Decoded<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(instruction) = self.instruction {
            return instruction.fmt(f);
        }
        let (directive, size) =
            if self.bytes.len().is_multiple_of(4) { (".long ", 4) } else { (".byte ", 1) };
        for (index, item) in self.bytes.chunks(size).enumerate() {
            f.write_str(if index == 0 { directive } else { ", " })?;
            write!(f, "{:#0width$x}", self.byte_order.read(item), width = 2 + 2 * size)?;
        }
        Ok(())
    }
}
