//! The language in which the definitions say what an instruction computes.
//!
//! Most of what an instruction does is settled by its bits: which registers, which modifiers,
//! which types. So its line is *lowered* for those bits, with every function inlined and every
//! constant folded, to a short [`Graph`] of operations on whole waves. Lowering also checks types
//! and effects, so the compiler and the interpreter cannot disagree about what is well formed.
#![allow(missing_docs)]

mod arithmetic;
mod builtins;
mod graph;
mod lower;
mod operands;
mod syntax;
mod types;

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

pub use graph::{Control, Graph, Id, Node, Op, Product, Pure, Scope, Space, Word};
use lower::Lowering;
use syntax::Expr;
pub use types::Type;

use crate::high_bits::HighBits;
use crate::table::Semantics;
use crate::{Arch, Instruction};

/// A message is all that there is to say: the caller knows the place.
type Result<T> = core::result::Result<T, String>;

/// What lowering needs to know besides an instruction's bits.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub address: u64,
    pub high: HighBits,
    /// What a register holds now. The graph is right only while those that it asked for hold that.
    pub known: &'a dyn Fn(Word) -> u32,
    /// The constants of a launch, by name.
    pub given: &'a dyn Fn(&str) -> Option<u64>,
}

impl Default for Setting<'_> {
    fn default() -> Self {
        Self { address: 0, high: HighBits::default(), known: &|_| 0, given: &|_| None }
    }
}

/// The parsed functions of one instruction set.
pub struct Library {
    arch: &'static Arch,
    table: &'static Semantics,
    functions: BTreeMap<&'static str, (&'static [&'static str], Expr)>,
    /// The `lanes`, `read` and `write` of each wrapper.
    wrappers: Vec<[Option<Expr>; 3]>,
}

impl Library {
    pub fn new(arch: &'static Arch) -> Result<Self> {
        let table = arch.isa.semantics.filter(|_| arch.is_in_usual_mode());
        let table: &Semantics =
            table.ok_or_else(|| format!("the definitions of {arch} have no semantics"))?;
        let functions = table.functions.iter();
        let functions = functions.map(|it| Ok((it.name, (it.parameters, syntax::parse(it.body)?))));
        let wrappers = table.wrappers.iter().map(|it| {
            let parse = |text: Option<_>| text.map(syntax::parse).transpose();
            Ok([parse(it.lanes)?, parse(it.read)?, parse(it.write)?])
        });
        let (functions, wrappers) =
            (functions.collect::<Result<_>>(), wrappers.collect::<Result<_>>());
        Ok(Self { arch, table, functions: functions?, wrappers: wrappers? })
    }

    pub fn table(&self) -> &'static Semantics {
        self.table
    }

    /// What `instruction` does, or else why that cannot be said.
    pub fn lower(&self, instruction: &Instruction, setting: Setting<'_>) -> Result<Graph> {
        let mut lowering = Lowering::new(self, setting);
        lowering.instruction(instruction)?;
        Ok(lowering.finish())
    }

    /// What sets up a new wave.
    pub fn start(&self, setting: Setting<'_>) -> Result<Graph> {
        let mut lowering = Lowering::new(self, setting);
        lowering.evaluate(&syntax::parse(self.table.start)?)?;
        Ok(lowering.finish())
    }
}

/// Checks the syntax of `text`, and gives the names that it calls and the language does not have.
pub fn calls_in(text: &'static str) -> Result<Vec<&'static str>> {
    let mut names = syntax::parse_with_calls(text)?.1;
    names.retain(|name| !builtins::is_builtin(name) && Type::named(name).is_none());
    Ok(names)
}
