//! `isaform check`: reports missing waits and hazards.

use std::fmt::Write;
use std::io::stdout;

use isaform::diagnostics::Diagnostics;
use isaform::ir::check::{Checker, Fault, Report};

use super::batch::{report, wants_colour};
use super::io::{self, Failure, Outcome};
use super::load::Source;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    source: Source,
    /// Also report the hazards that LLVM does not know, and all else that the passes would mend
    #[arg(long)]
    strict: bool,
    /// Show at most so many findings, or all for 0; the total counts them all
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
}

pub fn run(options: &Options) -> Outcome {
    let (context, name) = (options.source.read()?.into_context()?, options.source.input.name());
    let module = context.module();
    report(context.warnings());
    let checker = Checker::new(context.arch()).strict(options.strict);
    let found = checker.check(module).map_err(|error| Failure::in_file(name, error))?;
    report(&found.warnings);
    let limit = if options.limit == 0 { usize::MAX } else { options.limit };
    let shown = found.findings.iter().take(limit).map(|finding| finding.diagnostic(module));
    let mut text = shown.collect::<Diagnostics>().render(wants_colour(&stdout()));
    let instructions = counted(module.instructions().count(), "instruction");
    _ = write!(text, "{}: {} in {instructions}", name.display(), total(&found));
    if found.findings.len() > limit {
        _ = write!(text, "; the first {limit} are shown, and `--limit 0` shows all");
    }
    for (what, kinds) in [("not checked", found.unchecked), ("left to `--strict`", &found.skipped)]
    {
        if !kinds.is_empty() {
            _ = write!(text, "\nnote: {what}: {}", kinds.join(", "));
        }
    }
    // The status tells of findings even if nobody reads them.
    match io::write(None, (text + "\n").as_bytes()) {
        Ok(()) | Err(Failure::ClosedPipe) if !found.findings.is_empty() => Err(Failure::Reported),
        outcome => outcome,
    }
}

fn total(report: &Report) -> String {
    let all = report.findings.len();
    let hazards = report.findings.iter().filter(|it| matches!(it.fault, Fault::Hazard { .. }));
    let hazards = hazards.count();
    let (waits, hazards) = (counted(all - hazards, "missing wait"), counted(hazards, "hazard"));
    match all {
        0 => "no findings".into(),
        _ => format!("{} ({waits}, {hazards})", counted(all, "finding")),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
