//! Rules that an encodable instruction can still break.

use alloc::format;

use arrayvec::ArrayVec;

use super::few::CAPACITY;
use crate::syntax::Source;
use crate::table::{Meaning, Rule, Shape, Test};
use crate::{Access, Error, ErrorKind, Instruction, Register, Result, Span, Value};

/// A broken rule.
#[derive(Debug, Clone, Copy)]
pub(super) struct Breach {
    /// The index of the slot at fault.
    pub operand: Option<usize>,
    cause: Cause,
}

#[derive(Debug, Clone, Copy)]
enum Cause {
    Alignment(u16),
    WideLiteral,
    Rule(&'static Rule),
}

impl Breach {
    pub fn is_illegal(&self) -> bool {
        !matches!(self.cause, Cause::Rule(Rule { is_tolerated: true, .. }))
    }

    #[cold]
    pub fn into_error(self, span: Span) -> Error {
        let message = match self.cause {
            Cause::Alignment(align) => {
                format!("these registers must start at a multiple of {align}")
            }
            Cause::WideLiteral => "the literal has more bits than this operand reads".into(),
            Cause::Rule(rule) => rule.message.into(),
        };
        Error::new(ErrorKind::Illegal, span, message)
            .with_help("end the line with `unchecked` to encode it anyway")
    }
}

/// Something that an instruction reads, as far as a limit on distinct reads can tell.
#[derive(PartialEq)]
enum Read {
    Register(Register),
    /// Read at two widths, one literal counts twice.
    Literal {
        is_wide: bool,
    },
    Code(u16),
}

impl Instruction {
    /// Fails if it breaks a rule of its architecture, as a decoded or `unchecked` instruction may.
    pub fn check(&self) -> Result<()> {
        self.breach(self.shape()).map_or(Ok(()), |breach| Err(breach.into_error(Span::default())))
    }

    /// Why the hardware may not do what its text says, if the definitions know of a reason.
    pub fn warning(&self) -> Option<&'static str> {
        let of_operand = |placed: crate::PlacedOperand| match placed.operand.value {
            Value::Word(word) => self.arch.isa.warnings.of_word(word),
            _ => None,
        };
        self.form_warning().or_else(|| self.operands().find_map(of_operand))
    }

    /// The part of [`Self::warning`] that needs no look at the operands.
    #[inline(always)]
    #[doc(hidden)]
    pub fn form_warning(&self) -> Option<&'static str> {
        self.arch.isa.warnings.of_form(self.form, self.bits)
    }

    #[inline(always)]
    pub(super) fn breach(&self, shape: &Shape) -> Option<Breach> {
        self.any_breach(shape).filter(Breach::is_illegal)
    }

    /// As [`Self::breach`], or else that of a tolerated rule.
    #[inline(always)]
    pub(super) fn any_breach(&self, shape: &Shape) -> Option<Breach> {
        debug_assert!(!self.is_known_legal || self.find_breach(shape).is_none());
        if self.is_known_legal { None } else { self.find_breach(shape) }
    }

    #[inline(never)]
    fn find_breach(&self, shape: &Shape) -> Option<Breach> {
        let source = self.source(shape);
        // The class of each operand that is read.
        let mut classes = [0; CAPACITY];
        for (index, (slot, class)) in shape.slots.iter().zip(&mut classes).enumerate() {
            let Some(slot) = slot.selected(self.bits) else { continue };
            let Some((codes, choice)) = slot.choice(self.bits) else { continue };
            let cause = match choice.meaning {
                Meaning::Registers { start, step, align: align @ 2.., .. } => {
                    let first = start + (slot.field.get(self.bits) as u16 - choice.first) * step;
                    (first & (align - 1) != 0).then_some(Cause::Alignment(align))
                }
                Meaning::Literal { size } => {
                    (!codes.literal_is_legal(size, source.literal())).then_some(Cause::WideLiteral)
                }
                _ => None,
            };
            if let Some(cause) = cause {
                return Some(Breach { operand: Some(index), cause });
            }
            *class = if slot.access == Access::Write { 0 } else { choice.class };
        }
        let classes = &classes[..shape.slots.len().min(CAPACITY)];
        shape.rules.iter().find_map(|rule| {
            let operand = match rule.test {
                Test::AtMost { limit, classes: counted, implicit } => {
                    let most = implicit.len()
                        + classes.iter().filter(|&class| class & counted != 0).count();
                    (most > limit.into())
                        .then(|| excess_read(shape, &source, limit, counted, implicit))?
                        .map(Some)
                }
                Test::Apart { first, second, classes, banks, unless_same } => {
                    let [a, b] = [first, second]
                        .map(|index| register_of(shape, index.into(), classes, &source));
                    let (a, b) = a.zip(b)?;
                    (share_bank(a, b, banks) && !(unless_same && a == b))
                        .then_some(Some(second.into()))
                }
                Test::Never { conditions } => {
                    conditions.iter().all(|it| it.holds(self.bits)).then_some(None)
                }
            }?;
            Some(Breach { operand, cause: Cause::Rule(rule) })
        })
    }
}

/// The operand that takes the count of distinct reads past `limit`.
fn excess_read(
    shape: &Shape,
    source: &Source,
    limit: u8,
    classes: u32,
    implicit: &[Register],
) -> Option<usize> {
    let mut seen: ArrayVec<_, { 2 * CAPACITY }> =
        implicit.iter().take(CAPACITY).copied().map(Read::Register).collect();
    shape.slots.iter().position(|slot| {
        let read = slot.selected(source.bits).filter(|slot| slot.access != Access::Write).and_then(
            |slot| {
                let (codes, choice) =
                    slot.choice(source.bits).filter(|(_, choice)| choice.class & classes != 0)?;
                Some(match choice.meaning {
                    Meaning::Literal { .. } => {
                        Read::Literal { is_wide: codes.constants.is_some_and(|it| it.bits > 32) }
                    }
                    _ => slot.register(source).map_or(Read::Code(choice.first), Read::Register),
                })
            },
        );
        let read = read.filter(|read| !seen.contains(read));
        seen.extend(read);
        seen.len() > limit.into()
    })
}

fn register_of(shape: &Shape, index: usize, classes: u32, source: &Source) -> Option<Register> {
    let slot = shape.slots[index].selected(source.bits)?;
    slot.choice(source.bits).filter(|(_, choice)| choice.class & classes != 0)?;
    slot.register(source)
}

fn share_bank(a: Register, b: Register, banks: Option<u16>) -> bool {
    match banks.map(u32::from) {
        Some(banks) => a.indices().any(|x| b.indices().any(|y| x % banks == y % banks)),
        None => a.overlaps(b),
    }
}
