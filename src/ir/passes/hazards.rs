//! The pass `hazards`.

use super::{VgprMsb, Waits};
use crate::ir::analysis::{Breach, Code, Counts, Edits, HazardAnalysis, Rules, WaitAnalysis};
use crate::ir::analysis::{hazard_model, wait_model};
use crate::ir::{Function, Inst, Pass, PassContext, Promises};
use crate::{Arch, Result};

/// Pads, or waits, wherever an instruction comes too soon after another on any path. It covers the
/// hazards marked `strict` too.
#[derive(Debug, Clone, Copy, Default)]
pub struct Hazards;

impl Pass for Hazards {
    fn name(&self) -> &str {
        "hazards"
    }

    fn promises(&self, before: Promises) -> Promises {
        before | Promises::PADDING
    }

    fn run(&self, function: &mut Function, context: &mut PassContext) -> Result<()> {
        function.refuse_running_data()?;
        Self::insert(context.arch(), function, Rules::Strict)
    }
}

impl Hazards {
    /// Mends only the hazards of the instructions that `is_wanted` picks.
    pub(super) fn pad_before(
        arch: &'static Arch,
        function: &mut Function,
        is_wanted: impl Fn(&Inst) -> bool,
    ) -> Result<()> {
        let Ok(model) = hazard_model(arch) else { return Ok(()) };
        let code = Code::new(arch, function);
        let analysis = HazardAnalysis::new(&code, model, Rules::Certain);
        let mut breaches = analysis.breaches();
        breaches.retain(|breach| is_wanted(code[breach.at].inst));
        mends(&code, &analysis, &breaches)?.apply(function);
        Ok(())
    }

    pub(super) fn insert(arch: &'static Arch, function: &mut Function, rules: Rules) -> Result<()> {
        Self::insert_where(arch, function, rules, |_, _| true)
    }

    /// Mends only the breaches that `is_wanted` picks, and those that their padding makes.
    pub(super) fn insert_where(
        arch: &'static Arch,
        function: &mut Function,
        rules: Rules,
        is_wanted: impl Fn(&Code<'_>, &Breach) -> bool,
    ) -> Result<()> {
        let model = hazard_model(arch)?;
        loop {
            let code = Code::new(arch, function);
            let analysis = HazardAnalysis::new(&code, model, rules);
            let mut breaches = analysis.breaches();
            breaches.retain(|breach| is_wanted(&code, breach));
            let edits = mends(&code, &analysis, &breaches)?;
            let moves = |it: &Breach| {
                it.missing != 0 && model.fillers[usize::from(it.hazard.filler)].moves.is_some()
            };
            if !breaches.iter().any(moves) {
                edits.apply(function);
                return Ok(());
            }
            // A pad that moves a register can need waits, high bits and padding of its own.
            let is_kept = |&rules: &Rules| {
                wait_model(arch).is_ok_and(|it| WaitAnalysis::new(&code, it, rules).is_clean())
            };
            let kept = [Rules::Strict, Rules::Certain].into_iter().find(is_kept);
            let was_reached = function.stranded_instructions().next().is_none();
            edits.apply(function);
            if was_reached {
                VgprMsb::insert(arch, function)?;
            }
            kept.into_iter().try_for_each(|rules| Waits::insert(arch, function, rules))?;
        }
    }
}

fn mends(code: &Code<'_>, analysis: &HazardAnalysis<'_>, breaches: &[Breach]) -> Result<Edits> {
    let mut edits = Edits::default();
    for breaches in breaches.chunk_by(|a, b| a.at == b.at) {
        let at = breaches[0].at;
        let counts: Counts = breaches.iter().flat_map(|breach| breach.wait.iter()).collect();
        if let Some(forms) = analysis.forms.as_ref().filter(|_| counts.counters() != 0) {
            edits.wait(code, forms, at, counts)?;
        }
        for breach in breaches {
            edits.insert(code, at, analysis.padding(breach)?);
        }
    }
    edits.split_clauses(code)?;
    Ok(edits)
}
