//! A model of one gfx1250 wave, against which the passes are tested. It reads assembly as text and
//! uses nothing of the library, so that a fault in the definitions or the analyses cannot hide.
//!
//! It computes no numbers. A register holds the name of the instruction run that wrote it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

/// An instruction by the number in its comment, and how often it has run before.
pub type Run = (u32, u32);
/// For each run, who wrote each thing that it read. `None` is the value from before the start.
pub type Trace = BTreeMap<Run, Vec<Option<Run>>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Place {
    Vector(u32),
    Scalar(u32),
    Condition,
    Exec,
    LocalMemory,
    GlobalMemory,
}

/// The operations that a counter counts, and every set of them that can still be pending.
struct Counter {
    is_in_order: bool,
    /// By operation: what it will write.
    results: Vec<Vec<Place>>,
    states: BTreeSet<Vec<usize>>,
}

impl Counter {
    fn new(is_in_order: bool) -> Self {
        Self { is_in_order, results: Vec::new(), states: [Vec::new()].into() }
    }

    /// Starts an operation, and lets results arrive in every order that is legal.
    fn issue(&mut self, results: Vec<Place>) -> usize {
        let id = self.results.len();
        self.results.push(results);
        let mut open: Vec<_> = self.states.iter().map(|it| [it, &[id][..]].concat()).collect();
        self.states.clear();
        while let Some(state) = open.pop() {
            if self.states.insert(state.clone()) {
                let next = if self.is_in_order { state.len().min(1) } else { state.len() };
                open.extend((0..next).map(|at| [&state[..at], &state[at + 1..]].concat()));
            }
        }
        id
    }

    fn wait(&mut self, count: u32) {
        self.states.retain(|state| state.len() <= count as usize);
    }

    fn pending(&self) -> impl Iterator<Item = usize> {
        self.states.iter().flatten().copied()
    }
}

/// An operation that may be run again after a page fault, and so read its sources again.
struct Replay {
    sources: Vec<Place>,
    counter: &'static str,
    id: usize,
}

/// Registers that vector instructions must keep away from for so many more of them.
struct Gap {
    no_read: Vec<Place>,
    no_write: Vec<Place>,
    left: u32,
}

#[derive(Default)]
struct Wave {
    writers: HashMap<Place, Run>,
    counters: HashMap<&'static str, Counter>,
    replays: Vec<Replay>,
    gaps: Vec<Gap>,
    high_bits: u32,
    trace: Trace,
}

/// Which checks [`run`] makes. Code that has had no passes would fail them.
#[derive(Clone, Copy)]
pub struct Demands {
    pub waits: bool,
    pub padding: bool,
}

/// Runs `assembly`. `is_taken` decides each conditional branch.
pub fn run(
    assembly: &str,
    demands: Demands,
    is_taken: impl Fn(Run) -> bool,
) -> Result<Trace, String> {
    let lines: Vec<_> = assembly.lines().map(str::trim).collect();
    let counters = [("loadcnt", true), ("storecnt", true), ("dscnt", true), ("kmcnt", false)];
    let counters = counters.map(|(name, is_in_order)| (name, Counter::new(is_in_order)));
    let mut wave = Wave { counters: counters.into(), ..Wave::default() };
    let (mut next, mut counts) = (0, HashMap::new());
    while let Some(line) = lines.get(next).filter(|line| !line.starts_with("s_endpgm")) {
        next += 1;
        let (code, tag) = line.split_once("//").unwrap_or((line, ""));
        let words =
            code.split([' ', ',']).filter(|word| !word.is_empty() && !word.starts_with("/*"));
        let words: Vec<_> = words.collect();
        let this = tag
            .trim()
            .parse()
            .ok()
            .map(|tag| (tag, *counts.entry(tag).and_modify(|it| *it += 1).or_insert(0)));
        match words[..] {
            [] => {}
            [label] if label.ends_with(':') => {}
            ["s_delay_alu", ..] => {}
            ["s_set_vgpr_msb", value] => wave.high_bits = number(value),
            [wait, count] if wait.starts_with("s_wait_") => wave.wait(&wait[7..], number(count)),
            [branch, label] if branch.contains("branch") => {
                wave.record(this, &[Place::Condition], &[]);
                // A branch waits until nothing can be replayed.
                wave.replays.clear();
                if branch == "s_branch" || is_taken(this.unwrap()) {
                    next = lines.iter().position(|it| it.strip_suffix(':') == Some(label)).unwrap();
                }
            }
            [mnemonic, ref operands @ ..] => {
                wave.execute(this, mnemonic, operands, demands)
                    .map_err(|fault| format!("`{line}` {fault}"))?;
            }
        }
    }
    Ok(wave.trace)
}

fn number(text: &str) -> u32 {
    text.strip_prefix("0x")
        .map_or_else(|| text.parse(), |hex| u32::from_str_radix(hex, 16))
        .unwrap()
}

impl Wave {
    /// The registers of an operand, whose high bits are in `slot` of the mode.
    fn places(&self, operand: &str, slot: u32) -> Vec<Place> {
        let (file, range) = operand.split_at(1);
        let ends: Vec<_> =
            range.trim_matches(['[', ']']).split(':').map_while(|it| it.parse().ok()).collect();
        let indices =
            ends.first().zip(ends.last()).into_iter().flat_map(|(&first, &last)| first..=last);
        let high = (self.high_bits >> (2 * slot) & 3) << 8;
        match file {
            "v" => indices.map(|index: u32| Place::Vector(index + high)).collect(),
            "s" => indices.map(Place::Scalar).collect(),
            _ => Vec::new(),
        }
    }

    fn execute(
        &mut self,
        this: Option<Run>,
        mnemonic: &str,
        operands: &[&str],
        demands: Demands,
    ) -> Result<(), &str> {
        let is = |start: &str| mnemonic.starts_with(start);
        let has_result = !mnemonic.contains("store") && !mnemonic.contains("_cmp") && !is("v_nop");
        let (results, sources) = operands.split_at(has_result.into());
        let mut writes: Vec<_> = results.iter().flat_map(|it| self.places(it, 3)).collect();
        let mut reads: Vec<_> =
            sources.iter().zip(0..).flat_map(|(it, slot)| self.places(it, slot)).collect();
        let (loaded, factors) =
            (writes.clone(), reads.iter().copied().take(16).collect::<Vec<_>>());
        reads.extend((!is("s_")).then_some(Place::Exec));
        reads.extend(is("s_cselect").then_some(Place::Condition));
        writes.extend((is("s_add") || is("s_cmp")).then_some(Place::Condition));
        writes.extend(is("v_cmpx").then_some(Place::Exec));

        let counter = [
            ("ds_", "dscnt"),
            ("global_load", "loadcnt"),
            ("global_store", "storecnt"),
            ("s_load", "kmcnt"),
        ];
        let counter = counter.into_iter().find(|it| is(it.0)).map(|it| it.1);
        if demands.waits {
            self.check_waits(counter, &reads, &writes)?;
        }
        if is("v_") {
            // The accumulator of a product is forwarded, and so is what it overwrites.
            let (read, written) =
                if is("v_wmma") { (&factors, &Vec::new()) } else { (&reads, &writes) };
            let is_too_soon = |gap: &Gap| meet(&gap.no_read, read) || meet(&gap.no_write, written);
            if demands.padding && self.gaps.iter().any(is_too_soon) {
                return Err("comes too soon");
            }
            self.gaps.iter_mut().for_each(|gap| gap.left -= 1);
            self.gaps.retain(|gap| gap.left > 0);
            let (no_read, no_write) = (writes.clone(), [&factors[..], &writes].concat());
            self.gaps.extend(is("v_wmma").then_some(Gap { no_read, no_write, left: 4 }));
            self.gaps.extend(is("v_exp").then(|| Gap {
                no_read: writes.clone(),
                no_write: factors,
                left: 1,
            }));
        }
        if let Some(counter) = counter {
            if demands.waits {
                let id = self.counters.get_mut(counter).unwrap().issue(loaded);
                self.replays.extend((counter != "dscnt").then(|| Replay {
                    sources: reads.clone(),
                    counter,
                    id,
                }));
            }
            let memory = if is("ds_") { Place::LocalMemory } else { Place::GlobalMemory };
            reads.push(memory);
            writes.extend((!has_result).then_some(memory));
        }
        self.record(this, &reads, &writes);
        Ok(())
    }

    fn check_waits(
        &mut self,
        counter: Option<&str>,
        reads: &[Place],
        writes: &[Place],
    ) -> Result<(), &'static str> {
        let mut pending =
            self.counters.values().flat_map(|it| it.pending().map(|id| &it.results[id]));
        if pending.any(|results| meet(results, reads) || meet(results, writes)) {
            return Err("touches a result that may not have arrived");
        }
        // A switch between scalar and vector memory lets all earlier operations finish.
        if let Some(counter) = counter.filter(|it| *it != "dscnt") {
            self.replays.retain(|it| (it.counter == "kmcnt") == (counter == "kmcnt"));
        }
        match self.replays.iter().rposition(|it| meet(&it.sources, writes)) {
            Some(last) if counter == Some("loadcnt") => drop(self.replays.drain(..=last)),
            Some(_) => return Err("overwrites a source that may be read again"),
            None => {}
        }
        Ok(())
    }

    fn wait(&mut self, counter: &str, count: u32) {
        match counter.split_once('_') {
            Some((first, second)) => {
                self.wait(first, count >> 8);
                self.wait(second, count & 0xff);
            }
            None if counter == "xcnt" => {
                let is_in_order = self.replays.iter().all(|it| it.counter != "kmcnt");
                let kept = if is_in_order || count == 0 { count as usize } else { usize::MAX };
                self.replays.drain(..self.replays.len().saturating_sub(kept));
            }
            None => {
                self.counters.get_mut(counter).unwrap().wait(count);
                // What is done cannot be replayed, and neither can a vector operation ahead of it.
                let is_done =
                    |it: &Replay| self.counters[it.counter].pending().all(|id| id != it.id);
                let last = self.replays.iter().rposition(|it| it.counter != "kmcnt" && is_done(it));
                self.replays.drain(..last.map_or(0, |last| last + 1));
                self.replays.retain(|it| !is_done(it));
            }
        }
    }

    fn record(&mut self, this: Option<Run>, reads: &[Place], writes: &[Place]) {
        if let Some(this) = this {
            self.trace.insert(this, reads.iter().map(|it| self.writers.get(it).copied()).collect());
            self.writers.extend(writes.iter().map(|&place| (place, this)));
        }
    }
}

fn meet(some: &[Place], others: &[Place]) -> bool {
    some.iter().any(|place| others.contains(place))
}
