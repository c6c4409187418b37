//! Passes, and running them in turn.

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;
use core::{fmt, mem};

use super::verify::Verifier;
use super::{Function, Module, Origin};
use crate::diagnostics::{Diagnostic, Diagnostics, Severity};
use crate::{Arch, Result};

/// A change to each function of a module.
pub trait Pass: Send + Sync {
    /// What the command line and messages call it.
    fn name(&self) -> &str;

    /// Changes `function`. The span of an error is that of an item's [`Origin`], or else empty.
    fn run(&self, function: &mut Function, context: &mut PassContext) -> Result<()>;

    /// What holds once it has run, if `before` held. The manager verifies this. A pass promises
    /// nothing unless it says so here.
    fn promises(&self, _before: Promises) -> Promises {
        Promises::empty()
    }
}

bitflags::bitflags! {
    /// What holds of the code that a pass leaves.
    #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
    pub struct Promises: u8 {
        /// It means what the pass was given. Only waits, hints, padding and settings of high bits
        /// have come or gone, and the rest has at most been reordered.
        const MEANING = 1;
        /// [`check`](super::check) finds no missing wait.
        const WAITS = 2;
        /// It finds no hazard.
        const PADDING = 4;
        /// Each instruction reaches the registers that it names.
        const HIGH_BITS = 8;
    }
}

/// A module on its way through passes, with the processor that it is for.
#[derive(Debug, Clone)]
pub struct PassContext {
    arch: &'static Arch,
    module: Module,
    pub(super) warnings: Diagnostics,
    /// What the passes after the running one will make true.
    pub(super) to_come: Promises,
}

impl PassContext {
    /// A context with an empty module.
    pub fn new(arch: &'static Arch) -> Self {
        Self::with_module(arch, Module::default())
    }

    /// A context for `module`.
    pub fn with_module(arch: &'static Arch, module: Module) -> Self {
        Self { arch, module, warnings: Diagnostics::new(), to_come: Promises::empty() }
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

    /// Runs each pass on each function, lengthens the branches that no longer reach, and verifies
    /// what the passes [promise](Pass::promises). It stops at the first error, and the module is
    /// then as the passes have left it.
    pub fn run(&self, context: &mut PassContext) -> Result<(), Diagnostics> {
        let (arch, keeps_meaning) = (context.arch, |pass: &dyn Pass| {
            pass.promises(Promises::MEANING).contains(Promises::MEANING)
        });
        let made = |pass: &dyn Pass| pass.promises(Promises::MEANING) - Promises::MEANING;
        let follows_paths = self.passes.iter().any(|pass| !made(&**pass).is_empty());
        if follows_paths {
            context.module.functions.iter_mut().for_each(|it| it.decode_running_data(arch));
        }
        for group in self.passes.chunk_by(|a, b| keeps_meaning(&**a) == keeps_meaning(&**b)) {
            let is_verified = keeps_meaning(&*group[0]) && !context.module.sources.is_partial;
            let promises = |before| group.iter().fold(before, |held, pass| pass.promises(held));
            let verifier = is_verified.then(|| Verifier::new(arch, &mut context.module, promises));
            context.module.make_movable(follows_paths)?;
            for (index, pass) in group.iter().enumerate() {
                let later = group[index + 1..].iter();
                context.to_come = later.fold(Promises::MEANING, |held, pass| pass.promises(held));
                let outcome = run_on_each(&**pass, context);
                context.to_come = Promises::empty();
                outcome?;
            }
            context.module.functions.iter_mut().for_each(Function::split_blocks);
            context.module.lengthen_branches(arch)?;
            context.module.functions.iter_mut().for_each(Function::fold_anchors);
            if let Some(error) = verifier.and_then(|it| it.fault(&context.module)) {
                let names: Vec<_> = group.iter().map(|pass| pass.name()).collect();
                let note = format!("the verifier found this after `{}`", names.join("`, `"));
                return Err(error.with_note(note, None).into());
            }
        }
        Ok(())
    }
}

fn run_on_each(pass: &dyn Pass, context: &mut PassContext) -> Result<(), Diagnostics> {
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
    Ok(())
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
