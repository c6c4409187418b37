//! Runs `llvm-mca`, which judges the timeline and the scheduler.

use isaform::Arch;
use serde_json::Value;

use crate::support::run_tool;

/// What `llvm-mca` says with these options of each of `pieces`, and the names of its units.
pub fn report(arch: &Arch, options: &[&str], pieces: &[String]) -> (Vec<Value>, Vec<String>) {
    let region = |piece| format!("# LLVM-MCA-BEGIN\n{piece}\n# LLVM-MCA-END\n");
    let processor = format!("-mcpu={}", arch.name());
    let halves = if arch.version()[0] >= 11 { "-mattr=+real-true16" } else { "-mattr=" };
    let arguments = [&["-mtriple=amdgcn", &processor, halves, "-json"], options].concat();
    let text = run_tool("llvm-mca-22", &arguments, pieces.iter().map(region).collect::<String>());
    let mut report: Value = serde_json::from_str(&text).unwrap();
    let regions: Vec<Value> = serde_json::from_value(report["CodeRegions"].take()).unwrap();
    assert_eq!(regions.len(), pieces.len());
    (regions, serde_json::from_value(report["TargetInfo"]["Resources"].take()).unwrap())
}

/// The cycles that so many runs of each of `pieces` take.
pub fn cycles(arch: &Arch, runs: u32, pieces: &[String]) -> Vec<f64> {
    let options = [&format!("-iterations={runs}"), "-all-views=false", "-summary-view"];
    let (regions, _) = report(arch, &options, pieces);
    regions.iter().map(|it| it["SummaryView"]["TotalCycles"].as_f64().unwrap()).collect()
}

/// The cycles from one run of each of `bodies` to the next, once they have settled.
pub fn steady_cycles(arch: &Arch, bodies: &[String]) -> Vec<f64> {
    let [few, more] = [2, 6].map(|runs| cycles(arch, runs, bodies));
    few.iter().zip(more).map(|(few, more)| (more - few) / 4.0).collect()
}
