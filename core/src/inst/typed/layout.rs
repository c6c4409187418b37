//! Gives a builder's labels their offsets, and the instructions that use them their values.

use alloc::format;
use alloc::vec::Vec;
use core::ops::Deref;

use super::builder::{Pending, error, foreign_label};
use super::{CodeBuilder, Label};
use crate::expr::Deferred;
use crate::inst::phrase::{Address, Linking, Place, Sentence};
use crate::{ErrorKind, Instruction, Result, Value};

/// The bytes that a [`CodeBuilder`] has made, and where its labels are in them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Code {
    bytes: Vec<u8>,
    labels: Vec<Option<usize>>,
}

impl Code {
    /// How many bytes come before `label`, if it was placed.
    pub fn offset_of(&self, label: Label) -> Option<usize> {
        *self.labels.get(label.0 as usize)?
    }

    /// The bytes alone.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

impl Deref for Code {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

/// What stands in the code for something pending. From one round to the next it never shrinks.
struct Piece {
    instructions: Vec<Instruction>,
    /// Whether it has once been a branch over a distance that the processor gets wrong.
    is_padded: bool,
}

impl Piece {
    fn size(&self) -> usize {
        self.instructions.iter().map(Instruction::len).sum()
    }
}

impl CodeBuilder {
    /// The code. Fails if a label that is used has no place, or is out of reach.
    ///
    /// A branch takes its shortest form that reaches the target, unless it has asked for one.
    pub fn finish(&self) -> Result<Code> {
        let pieces = self.pending.iter().map(|(range, _)| Piece {
            instructions: self.instructions[range.clone()].into(),
            is_padded: false,
        });
        let mut pieces: Vec<_> = pieces.collect();
        // What grows moves labels, so this goes on until nothing does.
        loop {
            let (mut code, offsets) = self.lay_out(&pieces);
            let mut has_grown = false;
            for ((range, pending), piece) in self.pending.iter().zip(&mut pieces) {
                let (offset, before) = (offsets[range.start], (piece.size(), piece.is_padded));
                match *pending {
                    Pending::Branch { target, may_grow } => {
                        let distance = self.offset(&code, target)?.wrapping_sub(offset as i64);
                        let branch = aim(piece.instructions[0], distance, may_grow);
                        piece.instructions[0] = branch.map_err(|it| self.about(target, &it))?;
                        piece.is_padded |= piece.instructions[0].has_faulty_distance();
                    }
                    Pending::Sentence(ref sentence) => {
                        self.expand(sentence, &code, offset, piece)?
                    }
                }
                has_grown |= before != (piece.size(), piece.is_padded);
                if !has_grown {
                    let mut write = |at, it: &Instruction| it.encode_into(&mut code.bytes[at..]);
                    piece
                        .instructions
                        .iter()
                        .try_fold(offset, |at, it| write(at, it).map(|n| at + n))?;
                }
            }
            if !has_grown {
                return Ok(code);
            }
        }
    }

    /// The code with `pieces` in it, and the offset of each of the builder's instructions.
    fn lay_out(&self, pieces: &[Piece]) -> (Code, Vec<usize>) {
        let (mut bytes, mut offsets) =
            (Vec::new(), Vec::with_capacity(self.instructions.len() + 1));
        let mut pieces = self.pending.iter().map(|(range, _)| range).zip(pieces).peekable();
        while let Some(instruction) = self.instructions.get(offsets.len()) {
            let Some((range, piece)) = pieces.next_if(|(range, _)| range.start == offsets.len())
            else {
                offsets.push(bytes.len());
                instruction.append_to(&mut bytes);
                continue;
            };
            offsets.resize(range.end, bytes.len());
            piece.instructions.iter().for_each(|it| it.append_to(&mut bytes));
            if piece.is_padded {
                bytes.extend(self.arch.code_padding());
            }
        }
        offsets.push(bytes.len());
        let labels = self.labels.iter().map(|(_, place)| place.map(|index| offsets[index]));
        (Code { bytes, labels: labels.collect() }, offsets)
    }

    /// Where in `code` the address is that `term` stands for, or is a part of.
    fn offset(&self, code: &Code, term: Deferred) -> Result<i64> {
        let address = self.address(term)?;
        let (name, _) = self.labels.get(address.label.0 as usize).ok_or_else(foreign_label)?;
        let unplaced =
            || error(ErrorKind::UndefinedSymbol, format!("the label `{name}` is never placed"));
        let offset = code.offset_of(address.label).ok_or_else(unplaced)?;
        Ok((offset as i64).wrapping_add(address.addend))
    }

    fn expand(&self, sentence: &Sentence, code: &Code, at: usize, piece: &mut Piece) -> Result<()> {
        sentence.deferred().try_for_each(|(term, _)| self.offset(code, term).map(drop))?;
        let absolute = |offset: i64| offset.wrapping_add_unsigned(self.origin);
        let mut know = |term| {
            let offset = self.offset(code, term).ok();
            Err(Address {
                absolute: offset.map(absolute),
                distance: offset.map(|it| it.wrapping_sub(at as i64)),
                part: self.address(term).ok().and_then(|it| it.part),
                linking: Linking::Refused,
            })
        };
        let place = Place { address: Some(absolute(at as i64)), at_least: piece.size() };
        let expansion = sentence.encode(place, &mut know).map_err(|cause| {
            sentence.deferred().next().map_or(cause.clone(), |(term, _)| self.about(term, &cause))
        })?;
        piece.instructions = expansion.instructions.to_vec();
        Ok(())
    }

    fn about(&self, term: Deferred, cause: &crate::Error) -> crate::Error {
        let label = self.address(term).ok().and_then(|it| self.labels.get(it.label.0 as usize));
        let name = label.map_or("", |(name, _)| name);
        error(cause.kind(), format!("a reference to `{name}`: {}", cause.message()))
    }
}

/// `branch` over `distance` bytes, or else the first of its longer forms that goes so far.
fn aim(branch: Instruction, distance: i64, may_grow: bool) -> Result<Instruction> {
    branch.with_branch_offset(distance).or_else(|too_far| {
        let mut statement = branch.to_statement().in_any_encoding();
        statement
            .operands_mut()
            .last()
            .into_iter()
            .for_each(|it| *it = Value::from(Label(0)).into());
        let longer = branch.opcode().shapes().filter(|it| usize::from(it.size) > branch.len());
        let mut reaching = longer.filter(|_| may_grow).filter_map(|shape| {
            let (longer, _) = statement.clone().in_form(shape.names[2]).encode_deferred().ok()?;
            longer.with_branch_offset(distance).ok()
        });
        reaching.next().ok_or(too_far)
    })
}
