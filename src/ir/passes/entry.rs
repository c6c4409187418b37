//! The pass `entry`.

use alloc::format;
use alloc::string::String;

use hashbrown::HashSet;

use super::guarantees::Guarantees;
use crate::ir::analysis::Code;
use crate::ir::{Block, Function, Inst, Item, Pass, PassContext, Promises};
use crate::object::prologue::Prologue;
use crate::{Class, Error, ErrorKind, Result};

/// Starts each kernel with the instructions that the processor needs there, if it lacks them.
///
/// A kernel is a function that a descriptor names or, where there are no descriptors, one that
/// ends the program. The sequence writes registers in which no kernel is given anything.
#[derive(Debug, Clone, Copy, Default)]
pub struct Entry;

impl Pass for Entry {
    fn name(&self) -> &str {
        "entry"
    }

    fn promises(&self, before: Promises) -> Promises {
        before - Promises::MEANING
    }

    fn run(&self, function: &mut Function, context: &mut PassContext) -> Result<()> {
        let (arch, kernels) = (context.arch(), &context.module().sources.kernels);
        let is_kernel = match kernels.is_empty() {
            true => function.instructions().any(|inst| inst.is(Class::End)),
            false => kernels.contains(&function.name),
        };
        let Some(prologue) = Prologue::of(arch)?.filter(|_| is_kernel) else { return Ok(()) };
        let code = Code::new(arch, function);
        if code.entry_length() != 0 {
            return Ok(());
        }
        let (guarantees, place) = (Guarantees::of(&code), place(function, &prologue)?);
        let sequence = prologue.instructions.iter().map(|&it| Item::Inst(it.into()));
        // A block of its own, as a loop may lead back to the first one.
        let items = function.blocks[0].items.drain(..place).chain(sequence).collect();
        let is_new = |name: &String| function.blocks.iter().all(|block| block.name != *name);
        let name = (0..).map(|number| format!("start{number}")).find(is_new);
        function.blocks.insert(0, Block::new(name.unwrap_or_default(), items));
        function.split_blocks();
        guarantees.restore(arch, function)
    }
}

/// The index in the first block where the sequence runs first, and once.
fn place(function: &Function, prologue: &Prologue) -> Result<usize> {
    if let Some(branch) = function.instructions().find(|it| it.target() == Some(&function.name)) {
        let message = "this would run the kernel's entry sequence again; branch to another label";
        return Err(Error::new(ErrorKind::Unsupported, branch.origin.span, message));
    }
    let expressions = function.instructions().filter_map(Inst::expression);
    let targets: HashSet<_> = expressions.flat_map(|it| it.sum.added()).collect();
    let items = &function.blocks[0].items;
    let own_label =
        items.iter().position(|it| it.label().is_some_and(|it| it.name == function.name));
    let start = own_label.map_or(0, |at| at + 1);
    let is_code = |item: &Item| match item {
        Item::Label(label) => targets.contains(&*label.name),
        _ => item.inst().is_some() || own_label.is_some() && item.is_data(),
    };
    let first = items[start..].iter().position(is_code).map_or(items.len(), |at| start + at);
    let stays_first = items
        .get(first)
        .and_then(|it| it.inst())
        .is_some_and(|it| Some(it.opcode()) == prologue.after);
    Ok(first + usize::from(stays_first))
}
