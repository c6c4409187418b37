//! The names and severities of the rules, and allowing their breach.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cmp::Reverse;

use hashbrown::{HashMap, HashSet};

use super::{Checker, Finding, Report};
use crate::diagnostics::{Diagnostic, Severity};
use crate::ir::Module;
use crate::table::{Hazard, RuleSeverity, WaitCounter};
use crate::{Arch, Error, ErrorKind, Result, Span};

/// What a comment has before the rules that it allows on its line.
const ALLOW: &str = "isaform: allow(";

/// Something that code must keep to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Rule {
    /// A hazard's name, `missing_` and a counter's name, or `memory_order`.
    pub name: Cow<'static, str>,
    /// A warning if code that is known to work breaks it, or if only the strict rules have it.
    pub severity: Severity,
}

impl Rule {
    /// Registers do not show which memory an operation touches, so a breach may be harmless.
    pub(super) const MEMORY_ORDER: Self =
        Self { name: Cow::Borrowed("memory_order"), severity: Severity::Warning };

    pub(super) fn of_counter(counter: &WaitCounter) -> Self {
        let name = format!("missing_{}", counter.name).into();
        Self { name, severity: severity(counter.severity) }
    }

    pub(super) fn of_hazard(hazard: &Hazard) -> Self {
        let severity = if hazard.strict { Severity::Warning } else { severity(hazard.severity) };
        Self { name: hazard.name.into(), severity }
    }

    /// Fails, and suggests the nearest, unless one of `processors` has a rule of this name.
    pub fn verify_name(
        name: &str,
        processors: impl IntoIterator<Item = &'static Arch>,
    ) -> Result<()> {
        let mut rules = Vec::new();
        for rule in processors.into_iter().flat_map(|arch| Checker::new(arch).rules()) {
            if rule.name == name {
                return Ok(());
            }
            rules.push(rule);
        }
        let message = format!("there is no rule `{}`", name.escape_debug());
        let error = Error::new(ErrorKind::UnknownName, Span::default(), message);
        Err(error.suggesting(name, rules.iter().map(|rule| &*rule.name)))
    }

    /// How often each rule is among `broken`: errors first, and then the most frequent.
    pub fn tally<'a>(broken: impl IntoIterator<Item = &'a Self>) -> Vec<(&'a Self, usize)> {
        let mut counts = HashMap::<_, usize>::new();
        broken.into_iter().for_each(|rule| *counts.entry(rule).or_default() += 1);
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|&(rule, count)| (Reverse((rule.severity, count)), &rule.name));
        counts
    }
}

fn severity(defined: RuleSeverity) -> Severity {
    match defined {
        RuleSeverity::Error => Severity::Error,
        RuleSeverity::Warning => Severity::Warning,
    }
}

impl Checker {
    /// Every rule of the processor, with those that only [`Self::strict`] applies.
    pub fn rules(&self) -> Vec<Rule> {
        let Some(pipeline) = self.arch.isa.pipeline else { return Vec::new() };
        let counters = pipeline.waits.iter().flat_map(|it| it.counters).map(Rule::of_counter);
        let hazards = pipeline.hazards.iter().map(Rule::of_hazard);
        counters.chain([Rule::MEMORY_ORDER]).chain(hazards).collect()
    }
}

impl Report {
    /// Moves the findings of the rule with this name to [`Self::allowed`].
    pub fn allow(&mut self, rule: &str) {
        self.allowed.extend(self.findings.extract_if(.., |it| it.rule.name == rule));
    }

    /// Allows what comments allow, and warns of a name there that is no rule of `arch`.
    pub(super) fn obey_comments(&mut self, module: &Module, arch: &'static Arch) {
        let mut seen = HashSet::new();
        let is_allowed = |finding: &mut Finding| {
            let origin = finding.inst.origin;
            let lines = [origin.span, origin.call].map(|it| module.sources.rest_of_line(it));
            let comments = lines.into_iter().chain([finding.inst.comment()]).flatten();
            let names: Vec<_> = comments.flat_map(allowed_by).collect();
            for &name in names.iter().filter(|&&it| it != finding.rule.name) {
                if seen.insert((origin.span.start(), String::from(name)))
                    && let Err(error) = Rule::verify_name(name, [arch])
                {
                    let warning = Diagnostic { severity: Severity::Warning, ..(&error).into() };
                    self.warnings.push(module.place(origin, warning));
                }
            }
            names.contains(&&*finding.rule.name)
        };
        self.allowed.extend(self.findings.extract_if(.., is_allowed));
    }
}

/// The names in `isaform: allow(NAME, …)`.
fn allowed_by(comment: &str) -> impl Iterator<Item = &str> {
    let lists = comment.split(ALLOW).skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    lists.flat_map(|list| list.split(',')).map(str::trim)
}
