//! The interpreter, for any machine whose definitions have `[semantics]`.
//!
//! An instruction is decoded and lowered the first time that a wave comes to it. What remains is
//! a few actions, each on all lanes at once.

mod access;
mod arithmetic;
mod call;
mod fault;
mod flight;
mod group;
mod image;
mod memory;
mod program;
mod races;
mod translate;
mod wave;

pub use call::{Call, Registers};
pub use fault::{Fault, FaultKind, Site};
pub use group::Report;
pub(crate) use group::{Grid, Machine, Options, Trace};
pub(crate) use image::Image;
pub use memory::Buffer;
pub(crate) use memory::Memory;
pub(crate) use program::Program;

use crate::{Arch, Instruction};

/// Tells which instructions of a processor can run.
pub struct Coverage(isaform_core::semantics::Library);

impl Coverage {
    /// It fails if the definitions of `arch` have no semantics at all.
    pub fn new(arch: &'static Arch) -> Result<Self, Fault> {
        program::library(arch).map(Self)
    }

    /// Why `instruction` cannot run, with these very operands and modifiers, if it cannot.
    pub fn refusal(&self, instruction: &Instruction) -> Option<alloc::string::String> {
        self.0.lower(instruction, Default::default()).err()
    }
}
