//! Keeps a pass from breaking code that had all its waits and padding, by adding what it now needs.

use super::{Hazards, Waits};
use crate::ir::Function;
use crate::ir::analysis::{Code, HazardAnalysis, Rules, WaitAnalysis, hazard_model, wait_model};
use crate::{Arch, Result};

/// The strictest rules by which a function lacks no wait, and no padding.
pub struct Guarantees {
    waits: Option<Rules>,
    padding: Option<Rules>,
}

impl Guarantees {
    /// What holds of `code`.
    pub fn of(code: &Code<'_>) -> Self {
        let mut guarantees = Self { waits: None, padding: None };
        for rules in [Rules::Strict, Rules::Certain] {
            if let (None, Ok(model)) = (guarantees.waits, wait_model(code.arch)) {
                guarantees.waits =
                    WaitAnalysis::new(code, model, rules).is_clean().then_some(rules);
            }
            if let (None, Ok(model)) = (guarantees.padding, hazard_model(code.arch)) {
                guarantees.padding =
                    HazardAnalysis::new(code, model, rules).is_clean().then_some(rules);
            }
        }
        guarantees
    }

    pub fn restore(self, arch: &'static Arch, function: &mut Function) -> Result<()> {
        self.waits.into_iter().try_for_each(|rules| Waits::insert(arch, function, rules))?;
        self.padding.into_iter().try_for_each(|rules| Hazards::insert(arch, function, rules))
    }
}
