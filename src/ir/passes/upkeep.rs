//! For a pass whose work can call for new waits or padding: code that lacked none lacks none after.

use super::{Hazards, Waits};
use crate::ir::Function;
use crate::ir::analysis::{Code, HazardAnalysis, Rules, WaitAnalysis, hazard_model, wait_model};
use crate::{Arch, Result};

/// The strictest rules by which a function lacks no wait, and no padding.
pub struct Upkeep {
    waits: Option<Rules>,
    padding: Option<Rules>,
}

impl Upkeep {
    /// It tries no stricter rules than `strictest`.
    pub fn of(code: &Code<'_>, strictest: Rules) -> Self {
        let all = [Rules::Strict, Rules::Certain].into_iter().skip_while(|&it| it != strictest);
        let mut upkeep = Self { waits: None, padding: None };
        for rules in all {
            if let (None, Ok(model)) = (upkeep.waits, wait_model(code.arch)) {
                upkeep.waits = WaitAnalysis::new(code, model, rules).is_clean().then_some(rules);
            }
            if let (None, Ok(model)) = (upkeep.padding, hazard_model(code.arch)) {
                upkeep.padding =
                    HazardAnalysis::new(code, model, rules).is_clean().then_some(rules);
            }
        }
        upkeep
    }

    /// Whether [`Self::restore`] changes nothing, whatever the pass has done.
    pub fn is_idle(&self) -> bool {
        self.waits.is_none() && self.padding.is_none()
    }

    pub fn restore(self, arch: &'static Arch, function: &mut Function) -> Result<()> {
        self.waits.into_iter().try_for_each(|rules| Waits::insert(arch, function, rules))?;
        self.padding.into_iter().try_for_each(|rules| Hazards::insert(arch, function, rules))
    }
}
