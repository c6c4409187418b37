//! Finds the lines that no values could make right.
//!
//! A macro cannot see the types of values. So it looks for samples with which the line assembles:
//! it changes one at a time, and goes on from each change that makes the error another one.

use std::collections::HashSet;
use std::ops::Range;

use indexmap::IndexSet;
use isaform_core::expr::Deferred;
use isaform_core::table::{Kind, Meaning, OperandSlot, Shape};
use isaform_core::text::Cursor;
use isaform_core::typed::{Splice, defined_labels};
use isaform_core::{Arch, CodeBuilder, Error, ErrorKind, Half, Register, Value};

use super::template::{Line, Piece, Template};

/// The counts of registers less one, and the small numbers that some field is sure to take.
const NUMBERS: [i64; 22] =
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 15, 16, 17, 23, 31, 32, 64, 256, 4096, -1];

/// Fails with an error for each line that none of `processors` takes, in any mode or edition.
pub fn lines(processors: &[&'static Arch], template: &Template) -> syn::Result<()> {
    let variants = processors.iter().flat_map(|it| it.relatives().editions).copied().flatten();
    let mut seen = HashSet::new();
    let variants: Vec<_> =
        variants.filter(|it| seen.insert((it.lacks, it.mode, it.edition))).collect();
    let labels: Vec<_> =
        template.lines.iter().flat_map(|line| defined_labels(&line.text)).collect();
    let mut defined = HashSet::new();
    let errors = template.lines.iter().filter_map(|line| {
        let fail =
            |message| Some(syn::Error::new(line.span, format!("`{}`: {message}", line.text)));
        let own: Vec<_> = defined_labels(&line.text).collect();
        if let Some(name) = own.iter().find(|&&name| !defined.insert(name)) {
            return fail(format!("the label `{name}` is defined twice"));
        }
        let others = labels.iter().filter(|it| !own.contains(it)).collect::<IndexSet<_>>();
        let others: String = others.into_iter().map(|name| format!("\n{name}:")).collect();
        let search =
            |&arch| Search { arch, line, others: &others, holes: template.holes.len() }.run();
        let errors: Vec<_> = variants.iter().map(search).map(Result::err).collect::<Option<_>>()?;
        fail(errors.first()?.to_string())
    });
    errors
        .reduce(|mut all, error| {
            all.combine(error);
            all
        })
        .map_or(Ok(()), Err)
}

/// The search for the values of one line on one processor.
struct Search<'a> {
    arch: &'static Arch,
    line: &'a Line,
    /// The labels of the other lines.
    others: &'a str,
    holes: usize,
}

/// The text of each hole. `None` is a label.
type Samples<'a> = Vec<Option<&'a str>>;

/// Why some samples did not do.
struct Failure {
    error: Error,
    /// The piece of the line where the error starts, and how far into it if it is text.
    place: (usize, usize),
    /// The holes that the error covers.
    blamed: Vec<usize>,
}

impl Search<'_> {
    fn run(&self) -> Result<(), Error> {
        let holes = self.line.pieces.iter().filter_map(|piece| match piece {
            Piece::Hole(hole) => Some(*hole),
            Piece::Text(_) => None,
        });
        let holes = IndexSet::<usize>::from_iter(holes);
        let zeros = vec![Some("0"); self.holes];
        let Some(first) = self.attempt(&zeros, !holes.is_empty()) else { return Ok(()) };
        let (starts, candidates) = (self.starts(), self.candidates());
        let candidates = || [None].into_iter().chain(candidates.iter().map(|it| Some(&**it)));
        // Each state has the changes that are still to be tried, those of blamed holes first.
        let changes = |failure: &Failure| {
            let order: IndexSet<_> = failure.blamed.iter().chain(&holes).copied().collect();
            order.into_iter().flat_map(move |hole| candidates().map(move |sample| (hole, sample)))
        };
        let mut starts = starts.iter().map(|it| Vec::from_iter(it.iter().map(|it| Some(&**it))));
        let (mut states, mut seen, mut best) =
            (vec![(zeros, changes(&first))], HashSet::new(), first);
        loop {
            let (samples, changed) = match (starts.next(), states.last_mut()) {
                (Some(start), _) => (start, None),
                (None, Some((samples, untried))) => {
                    let Some((hole, sample)) = untried.next() else {
                        states.pop();
                        continue;
                    };
                    let mut samples = samples.clone();
                    samples[hole] = sample;
                    (samples, Some(hole))
                }
                (None, None) => return Err(best.error),
            };
            let Some(failure) = self.attempt(&samples, !holes.is_empty()) else { return Ok(()) };
            let key = (failure.place, failure.error.kind());
            if changed.is_none_or(|hole| !failure.blamed.contains(&hole) && seen.insert(key)) {
                states.push((samples, changes(&failure)));
            }
            best = if failure.place > best.place { failure } else { best };
        }
    }

    /// With `has_holes`, to break a rule is no failure, since other registers might keep it.
    fn attempt(&self, samples: &Samples<'_>, has_holes: bool) -> Option<Failure> {
        let (mut text, mut code) = (String::new(), CodeBuilder::for_trial(self.arch));
        (0..self.holes).for_each(|_| _ = code.label(""));
        let ranges = self.line.pieces.iter().map(|piece| {
            let start = text.len();
            match *piece {
                Piece::Text(ref own) => text += own,
                Piece::Hole(hole) => match samples[hole] {
                    Some(sample) => text += sample,
                    None => text += &Value::Deferred(Deferred(hole as u32)).spliced().to_string(),
                },
            }
            start..text.len()
        });
        let ranges: Vec<Range<usize>> = ranges.collect();
        let error = code.assemble(&(text + self.others)).err();
        let error = error.filter(|it| !has_holes || it.kind() != ErrorKind::Illegal)?;
        let span = error.span().range();
        let piece =
            ranges.iter().rposition(|it| it.start <= span.start && !it.is_empty()).unwrap_or(0);
        let within = match self.line.pieces[piece] {
            Piece::Text(_) => span.start - ranges[piece].start,
            Piece::Hole(_) => 0,
        };
        let blamed =
            self.line.pieces.iter().zip(&ranges).filter_map(|(piece, range)| match piece {
                Piece::Hole(hole)
                    if range.start < span.end.max(span.start + 1) && span.start < range.end =>
                {
                    Some(*hole)
                }
                _ => None,
            });
        Some(Failure { place: (piece, within), blamed: blamed.collect(), error })
    }

    /// For each shape, its first and its second sample for the operand that each hole seems to be. Where forms
    /// differ in several operands at once, no single change leads from one to another.
    fn starts(&self) -> IndexSet<Vec<String>> {
        let (mut operands, mut before) = (vec![usize::MAX; self.holes], 0);
        for piece in &self.line.pieces {
            match *piece {
                Piece::Text(ref text) => {
                    let separators = [","].into_iter().chain(self.arch.isa.joiner);
                    before += separators.map(|it| text.matches(it).count()).sum::<usize>();
                }
                Piece::Hole(hole) => operands[hole] = before,
            }
        }
        let start = |shape: &Shape, nth| {
            let sample = |&index: &usize| samples_of(shape.slots.get(index)?).into_iter().nth(nth);
            operands.iter().map(|index| sample(index).unwrap_or_else(|| "0".into())).collect()
        };
        self.shapes().flat_map(|shape| [0, 1].map(|nth| start(shape, nth))).collect()
    }

    /// A value of each sort that the instruction may take somewhere.
    fn candidates(&self) -> IndexSet<String> {
        let mut seen = HashSet::new();
        let slots = self.shapes().flat_map(|shape| shape.slots).copied();
        let named =
            slots.filter(|&slot| seen.insert(std::ptr::from_ref(slot))).flat_map(samples_of);
        // A hole may have to agree with a register or a number that the line spells out.
        let words =
            self.line.text.split(|it: char| !u8::try_from(it).is_ok_and(Cursor::is_name_byte));
        let spelt = words.filter_map(|word| self.arch.parse_operand(word).ok());
        let near = spelt.flat_map(|operand| match operand.value {
            Value::Integer(value) => {
                let near =
                    NUMBERS.iter().flat_map(|&it| [value.wrapping_add(it), value.wrapping_sub(it)]);
                Vec::from_iter(near.map(|it| it.to_string()))
            }
            _ => vec![operand.to_string()],
        });
        named.chain(NUMBERS.map(|it| it.to_string())).chain(near).collect()
    }

    /// Those of the line's mnemonic; or all, where a line can stand for any instructions.
    fn shapes(&self) -> impl Iterator<Item = &'static Shape> {
        let mnemonic = self.line.text.split([' ', '\t', ':']).find_map(|it| self.arch.mnemonic(it));
        let opcodes = match self.arch.isa.phrasebook {
            Some(_) => self.arch.opcodes().collect(),
            None => Vec::from_iter(mnemonic.map(|it| it.opcode())),
        };
        opcodes.into_iter().flat_map(|opcode| opcode.shapes())
    }
}

/// A value of each sort that has a code in `slot`.
fn samples_of(slot: &OperandSlot) -> Vec<String> {
    let mut samples = Vec::new();
    for case in slot.cases() {
        let (Kind::Coded { codes } | Kind::InTail { codes, .. }) = case.kind else { continue };
        for choice in codes.choices {
            match choice.meaning {
                Meaning::Registers { file, start, align, half, .. } => {
                    let first = Register {
                        file,
                        index: start.next_multiple_of(align),
                        count: codes.registers,
                        half,
                    };
                    // Two operands may share bits, so that one is even where the other is odd.
                    let second = Register { index: first.index.saturating_add(align), ..first };
                    let has_halves = file.halves.is_some() && !case.half.is_empty();
                    let halves = [Half::Low, Half::High].into_iter().filter(|_| has_halves);
                    let all = halves.map(|half| first.with_half(half)).chain([first, second]);
                    samples.extend(all.map(|it| it.to_string()));
                }
                Meaning::Integers { start, .. } => samples.push(start.to_string()),
                Meaning::Word { word } => samples.push(word.into()),
                _ => {}
            }
        }
    }
    samples
}

#[cfg(test)]
#[path = "../../tests/asm/check.rs"]
mod tests;
