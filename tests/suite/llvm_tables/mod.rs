//! The definitions' effects, waits and hazards against LLVM 22's own descriptions and passes.

mod effects;
mod gap;
mod known;
mod oracle;
mod runs;

use std::collections::BTreeMap;
use std::fmt::Write;

/// Counts differences by their names in `known/`, and keeps examples of those that have none.
#[derive(Default)]
struct Tally {
    named: BTreeMap<&'static str, usize>,
    unnamed: BTreeMap<String, Vec<String>>,
}

impl Tally {
    fn add(&mut self, name: Option<&'static str>, kind: String, example: impl FnOnce() -> String) {
        match name {
            Some(name) => *self.named.entry(name).or_default() += 1,
            None => self.unnamed.entry(kind).or_default().push(example()),
        }
    }

    /// Prints the counts after `heading`, and returns a description of each unnamed kind.
    fn finish(self, heading: &str) -> String {
        let counts = self.named.iter().map(|(name, count)| format!("\n  {count:6} {name}"));
        println!("{heading}{}", counts.collect::<String>());
        let mut faults = String::new();
        for (kind, mut examples) in self.unnamed {
            examples.sort_by_key(String::len);
            _ = writeln!(faults, "{heading}\n  {} x {kind}", examples.len());
            let step = examples.len().div_ceil(4);
            examples.iter().step_by(step).for_each(|it| _ = writeln!(faults, "    {it}"));
        }
        faults
    }
}
