//! Code from values, with labels, for any architecture.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use crate::expr::{Deferred, Part};
use crate::inst::phrase::Sentence;
use crate::{Arch, Error, ErrorKind, FixupPlace, Instruction, Result, Span, Statement, Value};

/// Gathers instructions and labels, and gives their bytes.
///
/// ```
/// use isaform::gfx1250::{ARCH, Op};
/// use isaform::{CodeBuilder, Statement};
///
/// let mut code = CodeBuilder::new(ARCH);
/// let done = code.label("done");
/// code.push(&Statement::new(Op::SCbranchScc0).operand(done))?;
/// code.assemble("s_nop 0")?;
/// code.place(done)?;
///
/// let code = code.finish()?;
/// assert_eq!(ARCH.decode(&code)?.to_string(), "s_cbranch_scc0 1");
/// assert_eq!(code.offset_of(done), Some(8));
/// # Ok::<(), isaform::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct CodeBuilder {
    pub(super) arch: &'static Arch,
    pub(super) origin: u64,
    /// Whether it only checks lines, for code that may lie at any address.
    pub(super) is_trial: bool,
    pub(super) instructions: Vec<Instruction>,
    /// Each label's name, and the index of the instruction that it stands before.
    pub(super) labels: Vec<(String, Option<usize>)>,
    /// The expressions that are more than a label.
    pub(super) addresses: Vec<Address>,
    /// The instructions whose bytes depend on where things lie, by their indices and in order.
    pub(super) pending: Vec<(Range<usize>, Pending)>,
}

/// A place in the code of one builder. It is the operand of a branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(pub(super) u32);

impl From<Label> for Value {
    fn from(label: Label) -> Self {
        Self::Deferred(Deferred(label.0))
    }
}

/// `label + addend`, or a part of that.
#[derive(Debug, Clone, Copy)]
pub(super) struct Address {
    pub label: Label,
    pub addend: i64,
    pub part: Option<&'static Part>,
}

/// Marks a term that is an index into the addresses. Any other is a label.
const IS_ADDRESS: u32 = 1 << 31;

#[derive(Debug, Clone)]
pub(super) enum Pending {
    /// With `may_grow`, a longer form may take its place if the target is too far.
    Branch {
        target: Deferred,
        may_grow: bool,
    },
    Sentence(Box<Sentence>),
}

impl CodeBuilder {
    /// No code yet, for address 0.
    pub fn new(arch: &'static Arch) -> Self {
        let (instructions, labels, addresses, pending) = Default::default();
        Self { arch, origin: 0, is_trial: false, instructions, labels, addresses, pending }
    }

    #[doc(hidden)]
    pub fn for_trial(arch: &'static Arch) -> Self {
        Self { is_trial: true, ..Self::new(arch) }
    }

    /// Says at which address the code will lie, for instructions that hold a label's address.
    #[must_use]
    pub fn origin(self, address: u64) -> Self {
        Self { origin: address, ..self }
    }

    /// The processor that it encodes for.
    pub fn arch(&self) -> &'static Arch {
        self.arch
    }

    /// Its instructions so far. Those that use a label get their values only in [`Self::finish`].
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// Encodes and appends an instruction, which may be made for any processor of the same folder.
    #[inline]
    pub fn push(&mut self, statement: &Statement) -> Result<()> {
        if statement.mnemonic.opcode.arch != self.arch
            && let Some(own) = statement.clone().on(self.arch)
        {
            return self.push(&own);
        }
        let (instruction, fixup) = statement.encode_deferred()?;
        let Some(fixup) = fixup else { return self.append(instruction) };
        if fixup.place != FixupPlace::Branch || self.address(fixup.term)?.part.is_some() {
            let message = "only a branch can take a label";
            return Err(Error::new(ErrorKind::InvalidOperand, fixup.span, message));
        }
        let index = self.instructions.len();
        self.append(instruction)?;
        let may_grow = statement.form.is_none() && statement.mnemonic.suffix.is_none();
        self.pending.push((index..index + 1, Pending::Branch { target: fixup.term, may_grow }));
        Ok(())
    }

    /// Appends an instruction that is already encoded, for the same processor and mode.
    #[inline]
    pub fn append(&mut self, instruction: Instruction) -> Result<()> {
        let (theirs, ours) = (instruction.arch(), self.arch);
        if theirs != ours {
            let message = format!("`{instruction}` is for {theirs:?}, not {ours:?}");
            return Err(error(ErrorKind::Unsupported, message));
        }
        self.instructions.push(instruction);
        Ok(())
    }

    /// A label with no place yet. Only messages use its name.
    pub fn label(&mut self, name: impl Into<String>) -> Label {
        self.labels.push((name.into(), None));
        Label(self.labels.len() as u32 - 1)
    }

    /// Puts `label` before the next instruction.
    pub fn place(&mut self, label: Label) -> Result<()> {
        let (name, place) = self.labels.get_mut(label.0 as usize).ok_or_else(foreign_label)?;
        if place.is_some() {
            return Err(error(ErrorKind::Repeated, format!("the label `{name}` is placed twice")));
        }
        *place = Some(self.instructions.len());
        Ok(())
    }

    pub(super) fn address(&self, Deferred(term): Deferred) -> Result<Address> {
        match term & IS_ADDRESS {
            0 => Ok(Address { label: Label(term), addend: 0, part: None }),
            _ => {
                self.addresses.get((term ^ IS_ADDRESS) as usize).copied().ok_or_else(foreign_label)
            }
        }
    }

    pub(super) fn term(&mut self, address: Address) -> Deferred {
        self.addresses.push(address);
        Deferred((self.addresses.len() as u32 - 1) | IS_ADDRESS)
    }
}

pub(super) fn error(kind: ErrorKind, message: impl Into<String>) -> Error {
    Error::new(kind, Span::default(), message)
}

pub(super) fn foreign_label() -> Error {
    error(ErrorKind::UndefinedSymbol, "this label belongs to another builder")
}
