//! The pass `waits`.

use crate::ir::analysis::{Code, Edits, Need, Rules, WaitAnalysis, wait_model};
use crate::ir::{Function, Pass, PassContext, Promises};
use crate::{Arch, Result};

/// Inserts the weakest waits that are safe on every path. Waits that are already there stay, and
/// one that stands in the right place is made stronger.
#[derive(Debug, Clone, Copy, Default)]
pub struct Waits;

impl Pass for Waits {
    fn name(&self) -> &str {
        "waits"
    }

    fn promises(&self, before: Promises) -> Promises {
        before | Promises::WAITS
    }

    fn run(&self, function: &mut Function, context: &mut PassContext) -> Result<()> {
        function.refuse_running_data()?;
        Self::insert(context.arch(), function, Rules::Strict)
    }
}

impl Waits {
    pub(super) fn insert(arch: &'static Arch, function: &mut Function, rules: Rules) -> Result<()> {
        Self::insert_where(arch, function, rules, |_, _| true)
    }

    /// Inserts only the waits that `is_wanted` picks.
    pub(super) fn insert_where(
        arch: &'static Arch,
        function: &mut Function,
        rules: Rules,
        is_wanted: impl Fn(&Code<'_>, &Need) -> bool,
    ) -> Result<()> {
        let (model, code) = (wait_model(arch)?, Code::new(arch, function));
        let analysis = WaitAnalysis::new(&code, model, rules);
        let (mut edits, mut needs) = (Edits::default(), analysis.needs());
        needs.retain(|need| is_wanted(&code, need));
        for needs in needs.chunk_by(|a, b| a.at == b.at) {
            let counts = needs.iter().map(|need| (need.counter, need.count)).collect();
            edits.wait(&code, &analysis.forms, needs[0].at, counts)?;
        }
        edits.split_clauses(&code)?;
        edits.apply(function);
        Ok(())
    }
}
