//! Passes, and running them in turn.

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;
use core::{fmt, mem};

use super::{Function, Module, Origin};
use crate::diagnostics::{Diagnostic, Diagnostics, Severity};
use crate::{Arch, Class, Result};

/// A change to each function of a module.
pub trait Pass: Send + Sync {
    /// What the command line and messages call it.
    fn name(&self) -> &str;

    /// Changes `function`. The span of an error is that of an item's [`Origin`], or else empty.
    fn run(&self, function: &mut Function, context: &mut PassContext) -> Result<()>;
}

/// A module on its way through passes, with the processor that it is for.
#[derive(Debug, Clone)]
pub struct PassContext {
    arch: &'static Arch,
    module: Module,
    pub(super) warnings: Diagnostics,
}

impl PassContext {
    /// A context with an empty module.
    pub fn new(arch: &'static Arch) -> Self {
        Self::with_module(arch, Module::default())
    }

    /// A context for `module`.
    pub fn with_module(arch: &'static Arch, module: Module) -> Self {
        Self { arch, module, warnings: Diagnostics::new() }
    }

    /// The processor.
    pub fn arch(&self) -> &'static Arch {
        self.arch
    }

    /// The module. While a pass runs, the function that it was given is empty here.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The module, to change.
    pub fn module_mut(&mut self) -> &mut Module {
        &mut self.module
    }

    /// Gives up the module.
    pub fn into_module(self) -> Module {
        self.module
    }

    /// Records a warning about the item at `origin`.
    pub fn warn(&mut self, origin: Origin, message: impl Into<alloc::string::String>) {
        self.warnings.push(self.module.place(origin, Diagnostic::new(Severity::Warning, message)));
    }

    /// The warnings so far.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }
}

/// Passes in the order in which they run.
#[derive(Default)]
pub struct PassManager {
    passes: Vec<Box<dyn Pass>>,
}

impl PassManager {
    /// A manager with no passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a pass.
    pub fn add(&mut self, pass: impl Pass + 'static) -> &mut Self {
        self.passes.push(Box::new(pass));
        self
    }

    /// Runs each pass on each function. It stops at the first error, and the module is then as
    /// the passes have left it.
    pub fn run(&self, context: &mut PassContext) -> Result<(), Diagnostics> {
        if self.passes.is_empty() {
            return Ok(());
        }
        context.module.label_branches();
        check_movable(&context.module)?;
        for pass in &self.passes {
            for index in 0..context.module.functions.len() {
                let Some(function) = context.module.functions.get_mut(index) else { break };
                let mut function = mem::take(function);
                function.split_blocks();
                let outcome = pass.run(&mut function, context);
                if let Some(place) = context.module.functions.get_mut(index) {
                    *place = function;
                }
                outcome.map_err(|error| {
                    let note = format!("in the pass `{}`", pass.name());
                    let diagnostic = Diagnostic::from(&error).with_note(note, None);
                    context.module.place(error.span().into(), diagnostic)
                })?;
            }
        }
        context.module.functions.iter_mut().for_each(Function::split_blocks);
        Ok(())
    }
}

/// Fails for each branch that would go astray if code were added or moved.
fn check_movable(module: &Module) -> Result<(), Diagnostics> {
    let fixed = module.instructions().filter(|inst| {
        let is_relative =
            inst.instruction().branch_offset().is_some() || inst.role() == Some("add_pc");
        inst.is(Class::Branch) && is_relative && inst.symbol().is_none() && {
            let operands = inst.instruction().operands();
            operands.last().is_some_and(|it| it.operand.register().is_none())
        }
    });
    let error = |inst: &super::Inst| {
        let message = "passes move code, and cannot tell where this distance leads";
        let error = Diagnostic::new(Severity::Error, message).with_help("branch to a label");
        module.place(inst.origin, error)
    };
    let errors: Diagnostics = fixed.map(error).collect();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

impl Extend<Box<dyn Pass>> for PassManager {
    fn extend<I: IntoIterator<Item = Box<dyn Pass>>>(&mut self, passes: I) {
        self.passes.extend(passes);
    }
}

impl FromIterator<Box<dyn Pass>> for PassManager {
    fn from_iter<I: IntoIterator<Item = Box<dyn Pass>>>(passes: I) -> Self {
        Self { passes: passes.into_iter().collect() }
    }
}

impl fmt::Debug for PassManager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.passes.iter().map(|pass| pass.name())).finish()
    }
}
