//! `isaform check`: reports missing waits and hazards.

use std::cmp::Reverse;
use std::fmt::Write;
use std::io::stdout;
use std::path::{Path, PathBuf};

use isaform::diagnostics::Diagnostics;
use isaform::ir::check::{Checker, Fault, Finding, Report, Rule};
use isaform::ir::{Inst, Module, PassContext};
use serde_json::{Value, json};

use super::batch::{report, wants_colour};
use super::defs::registry;
use super::explain::texts;
use super::io::{self, Failure, Input, Outcome};
use super::load::Reader;

#[derive(clap::Args)]
pub struct Options {
    /// The inputs; standard input if there is none, or for `-`
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reader: Reader,
    /// Also report the hazards that LLVM does not know, and all else that the passes would mend
    #[arg(long)]
    strict: bool,
    /// Do not report these rules; a comment `// isaform: allow(RULE)` does so for its line
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    allow: Vec<String>,
    /// Report only what this other version of the code does not have
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write JSON, with every finding
    #[arg(long)]
    json: bool,
    /// Show at most so many findings of a file, errors first, or all for 0; totals count them all
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
}

/// One input and what was found in it.
struct Checked<'a> {
    name: &'a Path,
    context: PassContext,
    found: Report,
}

pub fn run(options: &Options) -> Outcome {
    let input = |file: &PathBuf| Input { file: Some(file.clone()) };
    let mut inputs: Vec<_> = options.files.iter().map(input).collect();
    inputs.extend(options.files.is_empty().then_some(Input { file: None }));
    let baseline = options.baseline.as_ref().map(input);
    Input::refuse_shared(inputs.iter().chain(&baseline))?;
    options.verify_rules()?;
    let baseline = baseline.as_ref().map(|it| options.check(it)).transpose()?;

    let (mut findings, mut files, mut records) = (Vec::new(), Vec::new(), Vec::new());
    let (mut failed, mut is_read) = (0, true);
    for input in &inputs {
        match options.triage(input, baseline.as_ref()) {
            Ok(checked) => {
                if options.json {
                    records.extend(checked.found.findings.iter().map(|it| checked.finding(it)));
                    files.push(checked.file());
                } else if is_read {
                    // The other files still decide the status once nobody reads.
                    match io::write(None, checked.text(options).as_bytes()) {
                        Err(Failure::ClosedPipe) => is_read = false,
                        outcome => outcome?,
                    }
                }
                findings.extend(checked.found.findings.into_iter().map(|it| it.rule));
            }
            Err(failure) if inputs.len() == 1 || matches!(failure, Failure::Usage(_)) => {
                return Err(failure);
            }
            Err(failure) => {
                io::exit_code(Err(failure));
                files.push(json!({ "file": input.name().to_string_lossy(), "checked": false }));
                failed += 1;
            }
        }
    }
    let tally = Rule::tally(&findings);
    let text = if options.json {
        let rule = |(rule, count): &(&Rule, usize)| json!({ "name": rule.name, "severity": rule.severity.to_string(), "count": count });
        let rules = Value::from_iter(tally.iter().map(rule));
        format!("{:#}\n", json!({ "findings": records, "rules": rules, "files": files }))
    } else {
        summary(&tally, inputs.len(), failed)
    };
    io::verdict(&text, failed > 0 || !findings.is_empty())
}

impl Options {
    /// A rule of any processor will do, since one command may check code for several.
    fn verify_rules(&self) -> Outcome {
        let processors = self.reader.target.arch.into_iter().chain(registry().iter());
        let verify = |name: &String| Rule::verify_name(name, processors.clone());
        self.allow.iter().try_for_each(verify).map_err(|error| Failure::Usage(error.to_string()))
    }

    fn check<'a>(&self, input: &'a Input) -> Outcome<Checked<'a>> {
        let (context, name) = (self.reader.read(input)?.into_context()?, input.name());
        let found = Checker::new(context.arch()).strict(self.strict).check(context.module());
        Ok(Checked { name, found: found.map_err(|error| Failure::in_file(name, error))?, context })
    }

    fn triage<'a>(&self, input: &'a Input, baseline: Option<&Checked<'_>>) -> Outcome<Checked<'a>> {
        let Checked { name, context, mut found } = self.check(input)?;
        report(context.warnings());
        report(&found.warnings);
        self.allow.iter().for_each(|rule| found.allow(rule));
        if let Some(baseline) = baseline {
            let outcome = found.subtract(&context, &baseline.context, &baseline.found);
            outcome.map_err(|error| Failure::in_file(name, error))?;
        }
        Ok(Checked { name, context, found })
    }
}

impl Checked<'_> {
    fn module(&self) -> &Module {
        self.context.module()
    }

    fn text(&self, options: &Options) -> String {
        let Report { findings, allowed, in_baseline, unchecked, skipped, .. } = &self.found;
        let limit = if options.limit == 0 { usize::MAX } else { options.limit };
        let mut shown: Vec<_> = findings.iter().enumerate().collect();
        shown.sort_by_key(|(_, it)| Reverse(it.rule.severity));
        shown.truncate(limit);
        shown.sort_by_key(|(index, _)| *index);
        let shown = shown.into_iter().map(|(_, finding)| finding.diagnostic(self.module()));
        let mut text = shown.collect::<Diagnostics>().render(wants_colour(&stdout()));
        let instructions = counted(self.module().instructions().count(), "instruction");
        let total =
            total(findings, if options.baseline.is_some() { "new finding" } else { "finding" });
        _ = write!(text, "{}: {total} in {instructions}", self.name.display());
        for (what, others) in [("allowed", allowed), ("in the baseline", in_baseline)] {
            if !others.is_empty() {
                _ = write!(text, "; {} {what}", others.len());
            }
        }
        if findings.len() > limit {
            _ = write!(text, "; {limit} are shown, and `--limit 0` shows all");
        }
        for (what, kinds) in [("not checked", *unchecked), ("left to `--strict`", skipped)] {
            if !kinds.is_empty() {
                _ = write!(text, "\nnote: {what}: {}", kinds.join(", "));
            }
        }
        text + "\n"
    }

    fn file(&self) -> Value {
        json!({
            "file": self.name.to_string_lossy(),
            "checked": true,
            "arch": self.context.arch().name(),
            "instructions": self.module().instructions().count(),
            "findings": self.found.findings.len(),
            "allowed": self.found.allowed.len(),
            "in_baseline": self.found.in_baseline.len(),
            "unchecked": self.found.unchecked,
            "left_to_strict": self.found.skipped,
        })
    }

    fn finding(&self, finding: &Finding) -> Value {
        let mut record = self.instruction(&finding.inst);
        record["rule"] = json!(finding.rule.name);
        record["severity"] = finding.rule.severity.to_string().into();
        record["message"] = finding.to_string().into();
        record["function"] = json!(self.module().functions[finding.function].name);
        record["earlier"] = finding.earlier.as_ref().map(|it| self.instruction(it)).into();
        record["mend"] = texts(&finding.mend);
        record
    }

    fn instruction(&self, inst: &Inst) -> Value {
        let location = self.module().locate(inst.origin);
        json!({
            "instruction": inst.to_string(),
            "file": location.as_ref().map_or(self.name.to_string_lossy(), |it| (&it.file).into()),
            "line": location.as_ref().map(|it| it.line),
            "column": location.as_ref().map(|it| it.column),
            "offset": inst.origin.address.map(|it| it.offset),
        })
    }
}

fn total(findings: &[Finding], noun: &str) -> String {
    let all = findings.len();
    let hazards = findings.iter().filter(|it| matches!(it.fault, Fault::Hazard { .. })).count();
    let (waits, hazards) = (counted(all - hazards, "missing wait"), counted(hazards, "hazard"));
    match all {
        0 => format!("no {noun}s"),
        _ => format!("{} ({waits}, {hazards})", counted(all, noun)),
    }
}

/// The count for each rule, over all the files.
fn summary(tally: &[(&Rule, usize)], files: usize, failed: usize) -> String {
    let mut text = String::new();
    if files > 1 {
        let all = counted(tally.iter().map(|it| it.1).sum(), "finding");
        _ = write!(text, "\n{all} in {}", counted(files - failed, "file"));
        if failed > 0 {
            _ = write!(text, "; {failed} could not be checked");
        }
    }
    text.extend((files > 1 || !tally.is_empty()).then_some('\n'));
    for (rule, count) in tally {
        _ = writeln!(text, "{count:7}  {:7}  {}", rule.severity, rule.name);
    }
    text
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
