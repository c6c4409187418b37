//! Runs passes and `check` on assembly text, for the tests of both.

use isaform::Arch;
use isaform::asm::Assembler;
use isaform::ir::check::{Checker, Finding};
use isaform::ir::{Inst, Module, PassContext, PassManager, passes};
use isaform::object::Target;

pub fn read(arch: &'static Arch, source: &str) -> PassContext {
    let assembler = Assembler::new().target(Target::new(arch).unwrap());
    PassContext::from_assembly(&assembler, "test.s", source).unwrap()
}

/// `context` after the built-in passes in a list such as `"strip-waits,waits"`.
pub fn after(context: &PassContext, list: &str) -> PassContext {
    let manager: PassManager = list.split(',').map(|it| passes::by_name(it).unwrap()).collect();
    let mut context = context.clone();
    manager.run(&mut context).unwrap();
    context
}

pub fn findings(context: &PassContext, is_strict: bool) -> Vec<Finding> {
    Checker::new(context.arch()).strict(is_strict).check(context.module()).unwrap().findings
}

pub fn assert_clean(context: &PassContext, is_strict: bool) {
    let found = findings(context, is_strict);
    let shown = found.iter().take(5).map(|it| format!("{}\n", it.diagnostic(context.module())));
    assert!(found.is_empty(), "{} findings:\n{}", found.len(), shown.collect::<String>());
}

/// Each instruction as text.
pub fn lines(module: &Module) -> Vec<String> {
    module.instructions().map(Inst::to_string).collect()
}
