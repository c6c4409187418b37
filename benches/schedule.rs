//! `schedule` on shipped kernels, judged by `llvm-mca-22`: `cargo bench --bench schedule -- FILE.co…`.
//!
//! Each figure is a ratio of the cycles that `llvm-mca` gives to one trip round a hot loop.

#[path = "../tests/suite/hot_loops.rs"]
mod hot_loops;
#[path = "../tests/suite/mca.rs"]
mod mca;
#[path = "../tests/suite/pipeline.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod pipeline;
#[path = "../tests/suite/support.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod support;

use std::collections::{BTreeMap, HashSet};
use std::{env, fs};

use isaform::Arch;
use isaform::ir::{Module, PassContext};
use isaform::object::Object;

use crate::hot_loops::HotLoop;
use crate::pipeline::after;

/// The passes that make code whole.
const FINISH: &str = "waits,vgpr-msb,hazards";
const ALL: &str = "schedule,waits,vgpr-msb,hazards";

/// What one comparison finds on one processor.
#[derive(Default)]
struct Tally {
    /// Each with its file.
    ratios: Vec<(f64, String)>,
    /// The loops on which `llvm-mca` does not end.
    unjudged: usize,
}

#[derive(Default)]
struct Tallies(BTreeMap<(&'static str, &'static str), Tally>);

impl Tallies {
    fn add(
        &mut self,
        arch: &'static Arch,
        comparison: &'static str,
        ratio: Option<f64>,
        path: &str,
    ) {
        let tally = self.0.entry((arch.name(), comparison)).or_default();
        tally.ratios.extend(ratio.map(|it| (it, path.into())));
        tally.unjudged += usize::from(ratio.is_none());
    }

    /// Compares each hot loop of `kernel` with what `schedule` makes of it.
    fn add_shipped(&mut self, kernel: &PassContext, loops: &[HotLoop], path: &str) {
        let (arch, stripped) = (kernel.arch(), after(kernel, "strip-waits"));
        let pairs = [
            ("schedule / shipped", after(kernel, "schedule"), kernel.clone()),
            ("all passes / all but schedule", after(&stripped, ALL), after(&stripped, FINISH)),
        ];
        for (comparison, new, old) in pairs {
            for texts in loops.iter().map(|it| [it.text(&new), it.text(&old)]) {
                let ratio = || mca::steady_cycles(arch, &texts).map(|it| it[0] / it[1]);
                self.add(
                    arch,
                    comparison,
                    if texts[0] == texts[1] { Some(1.0) } else { ratio() },
                    path,
                );
            }
        }
    }

    /// Compares a naive order of `hot`, and what `schedule` makes of that, with the shipped one.
    fn add_naive(&mut self, kernel: &PassContext, hot: &HotLoop, path: &str) {
        let finished = |is_naive, has_tokens, passes| {
            let done = after(&hot.bare(kernel, is_naive, has_tokens), passes);
            HotLoop::all(&done)[0].text(&done)
        };
        let texts = [
            hot.text(kernel),
            finished(true, true, FINISH),
            finished(true, true, ALL),
            finished(false, false, FINISH),
            finished(true, false, ALL),
        ];
        let (arch, cycles) = (kernel.arch(), mca::steady_cycles(kernel.arch(), &texts));
        for (comparison, new, old) in [
            ("naive / shipped", 1, 0),
            ("naive, scheduled / shipped", 2, 0),
            ("no tokens, scheduled / shipped", 4, 0),
            ("no tokens, scheduled / same waits", 4, 3),
        ] {
            self.add(arch, comparison, cycles.as_ref().map(|it| it[new] / it[old]), path);
        }
    }
}

fn main() {
    let (mut tallies, mut seen) = (Tallies::default(), HashSet::new());
    for path in env::args().skip(1).filter(|it| !it.starts_with("--")) {
        let object = Object::read(&fs::read(&path).unwrap()).unwrap();
        let kernel = PassContext::with_module(object.target.arch(), Module::from_object(&object));
        // Many kernels differ only outside their loops.
        let mut loops = HotLoop::all(&kernel);
        loops.retain(|it| seen.insert(it.text(&kernel)));
        if !loops.is_empty() {
            tallies.add_shipped(&kernel, &loops, &path);
            loops.iter().for_each(|hot| tallies.add_naive(&kernel, hot, &path));
        }
    }
    if tallies.0.is_empty() {
        println!("give code objects that have loops with matrix products");
    }
    for ((arch, comparison), Tally { mut ratios, unjudged }) in tallies.0 {
        print!("{arch} {comparison:34} {} loops, {unjudged} more not judged", ratios.len());
        ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
        if let (Some((best, _)), Some((worst, path))) = (ratios.first(), ratios.last()) {
            let median = ratios[ratios.len() / 2].0;
            print!(": best {best:.3}, median {median:.3}, worst {worst:.3} in {path}");
        }
        println!();
    }
}
