//! Runs `llvm-mca`, which judges the timeline and the scheduler.

use isaform::Arch;
use serde_json::Value;

use crate::support::try_tool;

/// What `llvm-mca` says with these options of each of `pieces`, and the names of its units. On some
/// code it never ends. It is then stopped, and there is no report.
pub fn report(
    arch: &Arch,
    options: &[&str],
    pieces: &[String],
) -> Option<(Vec<Value>, Vec<String>)> {
    let region = |piece| format!("# LLVM-MCA-BEGIN\n{piece}\n# LLVM-MCA-END\n");
    let processor = format!("-mcpu={}", arch.name());
    let halves = if arch.version()[0] >= 11 { "-mattr=+real-true16" } else { "-mattr=" };
    let command = ["--cpu=3", "llvm-mca-22", "-mtriple=amdgcn", &processor, halves, "-json"];
    let input: String = pieces.iter().map(region).collect();
    let output = try_tool("prlimit", &[&command, options].concat(), input);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code()?, 0, "llvm-mca-22 failed: {errors:.2000}");
    let mut report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let regions: Vec<Value> = serde_json::from_value(report["CodeRegions"].take()).unwrap();
    assert_eq!(regions.len(), pieces.len());
    Some((regions, serde_json::from_value(report["TargetInfo"]["Resources"].take()).unwrap()))
}

/// The cycles that so many runs of each of `pieces` take.
pub fn cycles(arch: &Arch, runs: u32, pieces: &[String]) -> Option<Vec<f64>> {
    let options = [&format!("-iterations={runs}"), "-all-views=false", "-summary-view"];
    let (regions, _) = report(arch, &options, pieces)?;
    Some(regions.iter().map(|it| it["SummaryView"]["TotalCycles"].as_f64().unwrap()).collect())
}

/// The cycles from one run of each of `bodies` to the next, once they have settled.
pub fn steady_cycles(arch: &Arch, bodies: &[String]) -> Option<Vec<f64>> {
    let (few, more) = (cycles(arch, 2, bodies)?, cycles(arch, 4, bodies)?);
    Some(few.iter().zip(more).map(|(few, more)| (more - few) / 2.0).collect())
}
