//! The pass `hazards`.

use crate::ir::analysis::{Code, Counts, Edits, HazardAnalysis, Rules, hazard_model};
use crate::ir::{Function, Pass, PassContext};
use crate::{Arch, Result};

/// Pads, or waits, wherever an instruction comes too soon after another on any path. It covers the
/// hazards marked `strict` too.
#[derive(Debug, Clone, Copy, Default)]
pub struct Hazards;

impl Pass for Hazards {
    fn name(&self) -> &str {
        "hazards"
    }

    fn run(&self, function: &mut Function, context: &mut PassContext) -> Result<()> {
        Self::insert(context.arch(), function, Rules::Strict)
    }
}

impl Hazards {
    pub(super) fn insert(arch: &'static Arch, function: &mut Function, rules: Rules) -> Result<()> {
        let (model, code) = (hazard_model(arch)?, Code::new(arch, function));
        let analysis = HazardAnalysis::new(&code, model, rules)?;
        let mut edits = Edits::default();
        for breaches in analysis.breaches().chunk_by(|a, b| a.at == b.at) {
            let at = breaches[0].at;
            for breach in breaches {
                edits.insert(&code, at, analysis.padding(breach)?);
            }
            let counters = breaches.iter().fold(0, |set, breach| set | breach.wait);
            if let Some(forms) = analysis.forms.as_ref().filter(|_| counters != 0) {
                edits.wait(&code, forms, at, Counts::drain(counters))?;
            }
        }
        edits.split_clauses(&code)?;
        edits.apply(function);
        Ok(())
    }
}
