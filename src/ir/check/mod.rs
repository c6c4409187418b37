//! Finds missing waits and hazards, with the analyses that the passes use to mend them.
//!
//! ```
//! use isaform::gfx1250::ARCH;
//! use isaform::ir::Module;
//! use isaform::ir::check::Checker;
//!
//! let code = ["ds_load_b32 v1, v0", "ds_load_b32 v2, v0 offset:4", "v_mov_b32 v3, v1"];
//! let module = Module::from_instructions(code.map(|line| ARCH.parse(line).unwrap()));
//! let report = Checker::new(ARCH).check(&module)?;
//! assert_eq!(report.findings.len(), 1);
//! assert_eq!(report.findings[0].mend[0].to_string(), "s_wait_dscnt 0x1");
//! # Ok::<(), isaform::Error>(())
//! ```

mod baseline;
mod rules;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

pub use rules::Rule;

use super::analysis::{Breach, Code, HazardAnalysis, Need, Rules, WaitAnalysis};
use super::analysis::{Site, hazard_model, wait_model};
use super::{Inst, Module, Promises, Use};
use crate::diagnostics::{Diagnostic, Diagnostics, Severity};
use crate::table::Guarded;
use crate::{Arch, Class, Instruction, Register, Result};

/// Checks modules for one processor.
#[derive(Debug, Clone, Copy)]
pub struct Checker {
    arch: &'static Arch,
    rules: Rules,
}

/// What a [`Checker`] found, and what it could not look at.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// In the order of the code. Each assumes that the earlier ones have been mended.
    pub findings: Vec<Finding>,
    /// Those that a comment on their line allows, or [`Self::allow`].
    pub allowed: Vec<Finding>,
    /// Those that [the baseline](Self::subtract) has too.
    pub in_baseline: Vec<Finding>,
    /// Code that could not be followed, and so may hide more.
    pub warnings: Diagnostics,
    /// What was not looked at: memory order, and the kinds of hazard that the processor has and its
    /// definitions do not describe.
    pub unchecked: &'static [&'static str],
    /// The hazards that were left to [`Checker::strict`], by name.
    pub skipped: Vec<&'static str>,
}

/// An instruction that can run too early.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Finding {
    /// What sort it is.
    pub fault: Fault,
    /// Which rule it breaks.
    pub rule: Rule,
    /// The index of its function in the module.
    pub function: usize,
    /// The index of the instruction in that function.
    pub index: usize,
    /// The instruction, with its origin.
    pub inst: Inst,
    /// The instruction that is not yet done, unless that lies before the function's start.
    pub earlier: Option<Inst>,
    /// How the instruction uses the registers that the two share, if they share any.
    pub shared: Option<Use>,
    /// What would mend it, if it stood just before the instruction.
    pub mend: Vec<Instruction>,
}

/// The sorts of [`Finding`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// The earlier instruction may not have delivered its result.
    PendingResult,
    /// The earlier instruction may yet read a register that this one writes.
    PendingSource,
    /// It comes too soon after the earlier instruction.
    #[non_exhaustive]
    Hazard {
        /// What the definitions call it.
        name: &'static str,
        /// Who says that it exists.
        source: &'static str,
    },
}

impl Checker {
    /// A checker that reports what is certainly a fault.
    pub fn new(arch: &'static Arch) -> Self {
        Self { arch, rules: Rules::Certain }
    }

    /// Whether to report all that the passes would mend: also the hazards that only some sources
    /// know, and the worst case of an indexed register, of a caller and of shared local memory.
    #[must_use]
    pub fn strict(self, is_strict: bool) -> Self {
        Self { rules: if is_strict { Rules::Strict } else { Rules::Certain }, ..self }
    }

    /// Follows every path of every function. It fails if the processor's definitions have no model
    /// of its wait counters or of its hazards.
    pub fn check(&self, module: &Module) -> Result<Report> {
        let (waits, pipeline) = (wait_model(self.arch)?, hazard_model(self.arch)?);
        let mut functions = Module::new(module.functions.clone());
        functions.label_branches();
        let (mut findings, mut warnings) = (Vec::new(), Diagnostics::new());
        for (index, function) in functions.functions.iter_mut().enumerate() {
            function.split_blocks();
            let code = Code::new(self.arch, function);
            let found = self.breaches_of(Promises::WAITS | Promises::PADDING, &code)?;
            findings.extend(found.into_iter().map(|it| Finding { function: index, ..it }));
            warnings.extend(blind_spots(module, &code));
        }
        let rows = pipeline.hazards.iter().map(|row| (row.name, row.strict));
        let rows = rows.chain(waits.queues.iter().map(|queue| (queue.name, queue.strict)));
        let skipped = rows.filter(|&(_, strict)| !self.rules.cover(strict)).map(|(name, _)| name);
        let unchecked = match self.rules {
            Rules::Certain => pipeline.unchecked,
            Rules::Strict => pipeline.unchecked_when_strict,
        };
        let (allowed, in_baseline, skipped) = (Vec::new(), Vec::new(), skipped.collect());
        let mut report = Report { findings, allowed, in_baseline, warnings, unchecked, skipped };
        report.obey_comments(module, self.arch);
        Ok(report)
    }

    /// What breaks `promises` in one function, in the order of the code.
    pub(super) fn breaches_of(&self, promises: Promises, code: &Code<'_>) -> Result<Vec<Finding>> {
        let mut found = Vec::new();
        if promises.contains(Promises::WAITS) {
            let waits = WaitAnalysis::new(code, wait_model(self.arch)?, self.rules);
            for needs in waits.needs().chunk_by(|a, b| (a.at, a.pending) == (b.at, b.pending)) {
                found.push(Finding::of_needs(code, &waits, needs)?);
            }
        }
        if promises.contains(Promises::PADDING) {
            let hazards = HazardAnalysis::new(code, hazard_model(self.arch)?, self.rules);
            for breach in hazards.breaches() {
                found.push(Finding::of_breach(code, &hazards, &breach)?);
            }
        }
        found.sort_by_key(|it| it.index);
        Ok(found)
    }
}

/// A warning for each way in which `code` cannot be followed, at the first place of each.
fn blind_spots(module: &Module, code: &Code<'_>) -> impl Iterator<Item = Diagnostic> {
    let function = code.function;
    let is_lost = |site: &&Site<'_>| {
        let is_jump = site.inst.is(Class::Branch) && !site.inst.is(Class::Call);
        is_jump && code.cfg.leaves(site.block) && !code.is_return(site)
    };
    let jumps = code.sites.iter().filter(is_lost).map(|site| site.inst.origin);
    let ambiguous = function.ambiguous_instructions().map(|inst| inst.origin);
    let kinds: [(Vec<_>, _); _] = [
        (
            function.running_data().collect(),
            "this is no known instruction, so its effects were not checked",
        ),
        (jumps.collect(), "this may leave the function, and was not followed there"),
        (ambiguous.collect(), "paths differ in the high bits of these registers; one was checked"),
    ];
    kinds.into_iter().filter_map(|(origins, message)| {
        let warning = module.place(*origins.first()?, Diagnostic::new(Severity::Warning, message));
        Some(match origins.len() - 1 {
            0 => warning,
            more => warning.with_note(format!("the function has {more} more like it"), None),
        })
    })
}

impl Finding {
    fn of_needs(code: &Code<'_>, analysis: &WaitAnalysis<'_>, needs: &[Need]) -> Result<Self> {
        let counts = needs.iter().map(|need| (need.counter, need.count)).collect();
        Ok(Self {
            fault: match needs[0].guarded {
                Guarded::Results => Fault::PendingResult,
                Guarded::Sources => Fault::PendingSource,
            },
            rule: match needs[0].orders_memory {
                true => Rule::MEMORY_ORDER,
                false => {
                    Rule::of_counter(&analysis.forms.model.counters[usize::from(needs[0].counter)])
                }
            },
            function: 0,
            index: needs[0].at.index(),
            inst: code[needs[0].at].inst.clone(),
            earlier: code.inst(needs[0].pending).cloned(),
            shared: needs[0].used,
            mend: analysis.forms.write(counts)?,
        })
    }

    fn of_breach(code: &Code<'_>, analysis: &HazardAnalysis<'_>, breach: &Breach) -> Result<Self> {
        let mut mend: Vec<_> =
            analysis.padding(breach)?.iter().map(|it| *it.instruction()).collect();
        if let Some(forms) = &analysis.forms {
            mend.extend(forms.write(breach.wait)?);
        }
        Ok(Self {
            fault: Fault::Hazard { name: breach.hazard.name, source: breach.hazard.source },
            rule: Rule::of_hazard(breach.hazard),
            function: 0,
            index: breach.at.index(),
            inst: code[breach.at].inst.clone(),
            earlier: code.inst(breach.earlier).cloned(),
            shared: breach.used,
            mend,
        })
    }

    /// The registers that both instructions touch.
    pub fn registers(&self) -> Option<Register> {
        let ours = self.shared?.register;
        let mut uses = self.earlier.iter().flat_map(Inst::uses);
        let Some(theirs) = uses.find(|it| it.register.overlaps(ours)) else { return Some(ours) };
        Some(if theirs.register.count < ours.count { theirs.register } else { ours })
    }

    /// The finding as a message at its line or address in `module`, with the earlier instruction's.
    pub fn diagnostic(&self, module: &Module) -> Diagnostic {
        let error = Diagnostic::new(self.rule.severity, format!("{self} [{}]", self.rule.name));
        let mut error = module.place(self.inst.origin, error).with_help(self.advice());
        if error.location.is_none() {
            error = error.with_note(format!("the instruction is `{}`", self.inst), None);
        }
        if let Fault::Hazard { name, source } = self.fault {
            error = error.with_note(format!("the hazard is `{name}`, known from {source}"), None);
        }
        let Some(earlier) = &self.earlier else { return error };
        let role = match self.fault {
            Fault::Hazard { .. } => "starts the hazard",
            _ => "is still pending",
        };
        match (module.locate(earlier.origin), earlier.origin.address) {
            (Some(location), _) => error.with_note(format!("this {role}"), location),
            (None, address) => {
                let at = address.and_then(|address| module.describe(address));
                let at = at.map(|at| format!(", at {at},")).unwrap_or_default();
                error.with_note(format!("`{earlier}`{at} {role}"), None)
            }
        }
    }

    fn advice(&self) -> String {
        let runs = self.mend.chunk_by(|a, b| a == b).map(|run| match run {
            [one] => format!("`{one}`"),
            _ => format!("{} × `{}`", run.len(), run[0]),
        });
        format!("put {} before it", runs.collect::<Vec<_>>().join(" and "))
    }
}

/// What is wrong, in one line.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind =
            if matches!(self.fault, Fault::Hazard { .. }) { "hazard" } else { "missing wait" };
        write!(f, "{kind}: `{}` ", self.inst.opcode())?;
        match self.shared.zip(self.registers()) {
            Some((used, registers)) if self.fault != Fault::PendingSource && used.is_read() => {
                write!(f, "reads {registers}")?;
            }
            Some((_, registers)) => write!(f, "overwrites {registers}")?,
            None => f.write_str("runs")?,
        }
        let earlier = self.earlier.as_ref().map(|earlier| format!("`{}`", earlier.opcode()));
        let pending = earlier.as_deref().unwrap_or("the caller's last load");
        match (self.fault, self.shared) {
            (Fault::Hazard { .. }, _) => {
                write!(f, " too soon after {}", earlier.as_deref().unwrap_or("the start"))
            }
            (Fault::PendingSource, _) => write!(f, " while {pending} may still read it"),
            (Fault::PendingResult, Some(_)) => write!(f, " before {pending} has written it"),
            (Fault::PendingResult, None) => write!(f, " before {pending} is done"),
        }
    }
}
