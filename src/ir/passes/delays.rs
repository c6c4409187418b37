//! The pass `delays`.

use alloc::vec;
use alloc::vec::Vec;

use crate::ir::analysis::{Code, Edits, Facts, Rules, Site, SiteId, Units, blank, model, unite};
use crate::ir::{Function, Pass, PassContext, Promises, Use};
use crate::{Arch, Result, table};

/// Replaces the hints that tell which earlier result an instruction is about to need. They save
/// stalls, and change no result. It runs last, since a hint counts the instructions around it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Delays;

impl Pass for Delays {
    fn name(&self) -> &str {
        "delays"
    }

    fn promises(&self, before: Promises) -> Promises {
        before
    }

    fn run(&self, function: &mut Function, context: &mut PassContext) -> Result<()> {
        Self::replace_in(context.arch(), function, &vec![true; function.blocks.len()])
    }
}

impl Delays {
    /// Replaces the hints of the blocks that are `true` here.
    pub(super) fn replace_in(
        arch: &'static Arch,
        function: &mut Function,
        blocks: &[bool],
    ) -> Result<()> {
        let model = model(arch, "delay hints", |pipeline| pipeline.delays.as_ref())?;
        let code = Code::new(arch, function);
        let hinter = Hinter { code: &code, model, is_pinned: code.pinned() };
        let mut edits = Edits::default();
        let old = code.sites.iter().filter(|site| blocks[site.block] && hinter.is_old_hint(site));
        old.for_each(|it| edits.remove(it));
        let mut wanted = code.solve(&Results::default(), |results, site, wanted| {
            hinter.step(results, site, wanted);
        });
        wanted.retain(|hint| blocks[code[hint.at].block]);
        let bits = blank(arch, model.role)?;
        for Hint { at, first, skip, second } in hinter.pack(wanted) {
            let fields = [(model.first, first), (model.skip, skip), (model.second, second)];
            let bits = fields.iter().fold(bits, |bits, &(field, it)| field.set(bits, it.into()));
            edits.insert_at(&code[at], [arch.decode(&bits.to_le_bytes())?]);
        }
        edits.apply(function);
        Ok(())
    }
}

/// The fields of a hint. A code of zero names nothing.
struct Hint {
    at: SiteId,
    first: u8,
    skip: u8,
    second: u8,
}

/// A result that may still be on its way.
#[derive(Clone, Copy, PartialEq)]
struct Late {
    registers: Units,
    unit: usize,
    /// How many instructions of its unit have issued since.
    behind: u8,
    cycles_left: u16,
    /// Cycles since it issued.
    age: u16,
}

#[derive(Clone, Default, PartialEq)]
struct Results(Vec<Late>);

impl Facts for Results {
    fn join(&mut self, other: &Self) {
        unite(
            &mut self.0,
            &other.0,
            |it| (it.registers, it.unit),
            |ours, theirs| {
                ours.behind = ours.behind.min(theirs.behind);
                ours.cycles_left = ours.cycles_left.max(theirs.cycles_left);
                ours.age = ours.age.min(theirs.age);
            },
        );
    }
}

struct Hinter<'a> {
    code: &'a Code<'a>,
    model: &'static table::Delays,
    is_pinned: Vec<bool>,
}

impl Hinter<'_> {
    fn is_old_hint(&self, site: &Site<'_>) -> bool {
        site.inst.role() == Some(self.model.role) && !self.is_pinned[site.id.index()]
    }

    fn step(&self, results: &mut Results, site: &Site<'_>, wanted: &mut Vec<Hint>) {
        if self.is_old_hint(site) {
            return;
        }
        let operands = || site.inst.uses().iter().filter(|used| used.operand.is_some());
        let registers = |used: &Use| Units::of(site.inst, used, Rules::Certain);
        if self.code.picks(self.model.drained_by, site) {
            results.0.clear();
        } else if self.code.picks(self.model.before, site) && !self.is_pinned[site.id.index()] {
            let mut reads = |late: &mut Late| {
                operands().any(|used| used.is_read() && registers(used).overlaps(late.registers))
            };
            let needed: Vec<_> = results.0.extract_if(.., &mut reads).collect();
            let mut codes = self.codes(&needed);
            if let Some(first) = codes.next() {
                wanted.push(Hint {
                    at: site.id,
                    first,
                    skip: 0,
                    second: codes.next().unwrap_or(0),
                });
            }
        }
        let unit = self.model.units.iter().position(|unit| self.code.picks(unit.of, site));
        let writes = || site.inst.uses().iter().filter(|used| used.is_write()).map(registers);
        results.0.retain_mut(|late| {
            let own = &self.model.units[late.unit];
            late.behind += u8::from(unit == Some(late.unit));
            (late.cycles_left, late.age) = (late.cycles_left - 1, late.age + 1);
            let is_named = own.counts_cycles || late.behind < own.codes;
            is_named && late.cycles_left > 0 && !writes().any(|it| it.contains(late.registers))
        });
        let cycles_left = site.inst.latency.saturating_sub(1);
        if let Some(unit) = unit.filter(|_| cycles_left > 0) {
            results.0.extend(writes().map(|registers| Late {
                registers,
                unit,
                behind: 0,
                cycles_left,
                age: 0,
            }));
        }
    }

    /// The code for the latest of `needed` in each unit, in the order of the units.
    fn codes(&self, needed: &[Late]) -> impl Iterator<Item = u8> {
        self.model.units.iter().enumerate().filter_map(move |(index, unit)| {
            let own = needed.iter().filter(|late| late.unit == index);
            if unit.counts_cycles {
                let cycles = own.map(|late| late.cycles_left).max()?;
                return Some(unit.first_code + cycles.min(unit.codes.into()) as u8 - 1);
            }
            // Earlier units are slower, so a wait for one also covers older results of later units.
            let is_covered =
                |late: &Late| needed.iter().any(|it| it.unit < index && it.age < late.age);
            own.filter(|late| !is_covered(late)).map(|late| unit.first_code + late.behind).min()
        })
    }

    /// Moves each single code into the free half of an earlier hint, where that can reach it.
    fn pack(&self, wanted: Vec<Hint>) -> Vec<Hint> {
        let mut packed: Vec<Hint> = Vec::new();
        for hint in wanted {
            let last = packed.last_mut().filter(|last| last.second == 0 && hint.second == 0);
            match last.and_then(|last| Some((self.skip(last.at, hint.at)?, last))) {
                Some((skip, last)) => (last.skip, last.second) = (skip, hint.first),
                None => packed.push(hint),
            }
        }
        packed
    }

    /// How far a hint for `from` must skip to reach `to`, if it can.
    fn skip(&self, from: SiteId, to: SiteId) -> Option<u8> {
        self.code.sites[from.index() + 1..=to.index()].iter().try_fold(0, |skip, site| {
            let passed =
                self.code.previous(site).filter(|it| !self.code.picks(self.model.breaks, it))?;
            Some(skip + u8::from(!self.is_old_hint(passed)))
                .filter(|&it| it <= self.model.longest_skip)
        })
    }
}
