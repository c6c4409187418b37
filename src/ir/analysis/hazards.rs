//! Finds the instructions that come too soon after others.

use alloc::vec::Vec;

use super::groups::Classifier;
use super::{Code, Counts, Facts, Rules, Site, SiteId, Units, WaitForms, blank, members, unite};
use crate::ir::{Inst, Use};
use crate::table::{Filler, Hazard, Overlap, Pipeline, Side};
use crate::{Instruction, Result};

/// An instruction that comes too soon.
#[derive(Debug, Clone, Copy)]
pub struct Breach {
    pub at: SiteId,
    pub earlier: SiteId,
    pub hazard: &'static Hazard,
    /// What the two share, if the hazard is about registers.
    pub used: Option<Use>,
    /// How many units of its filler are missing.
    pub missing: u8,
    /// The counters that must drain instead, if a wait is what mends it.
    pub wait: u32,
}

/// A hazard that has started and not yet passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Window {
    row: usize,
    /// Which of the row's `through` it is about, and the earlier instruction's registers there.
    link: usize,
    units: Units,
    by: SiteId,
    left: u8,
    undrained: u32,
}

impl Window {
    fn key(&self) -> (Units, usize, usize) {
        (self.units, self.row, self.link)
    }

    fn absorb(&mut self, other: &Self) {
        (self.left, self.by) = (self.left, self.by).max((other.left, other.by));
        self.undrained |= other.undrained;
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Windows(Vec<Window>);

impl Facts for Windows {
    fn join(&mut self, other: &Self) {
        unite(&mut self.0, &other.0, Window::key, Window::absorb);
    }
}

impl Windows {
    fn open(&mut self, window: Window) {
        match self.0.iter_mut().find(|it| it.key() == window.key()) {
            Some(older) => older.absorb(&window),
            None => self.0.push(window),
        }
    }
}

/// What one sort of instruction is to one hazard.
#[derive(Clone, Copy)]
struct Part {
    /// How many units it must be from a later instruction, or zero.
    gap: u8,
    is_later: bool,
    ends: bool,
    fills: bool,
}

/// An instruction that pads.
struct Pad {
    bits: u128,
    /// By row.
    parts: Vec<Part>,
}

pub struct HazardAnalysis<'a> {
    code: &'a Code<'a>,
    rows: &'static [Hazard],
    fillers: &'static [Filler],
    pub forms: Option<WaitForms>,
    rules: Rules,
    /// By sort, and then by row.
    parts: Vec<Vec<Part>>,
    /// By filler.
    pads: Vec<Pad>,
}

impl<'a> HazardAnalysis<'a> {
    pub fn new(code: &'a Code<'a>, pipeline: &'static Pipeline, rules: Rules) -> Result<Self> {
        let (rows, fillers) = (pipeline.hazards, pipeline.fillers);
        let parts = |groups: u128| -> Vec<_> {
            let part = |row: &Hazard| Part {
                gap: row.after.iter().find(|(it, _)| it.picks(groups)).map_or(0, |&(_, gap)| gap),
                is_later: row.before.picks(groups),
                ends: row.ended_by.picks(groups),
                fills: fillers[usize::from(row.filler)].counts.picks(groups),
            };
            rows.iter().map(part).collect()
        };
        let mut classifier = Classifier::new(pipeline.groups);
        let pad = |filler: &Filler| {
            let bits = blank(code.arch, filler.role)?;
            let inst = Inst::new(code.arch.decode(&bits.to_le_bytes())?);
            Ok(Pad { bits, parts: parts(classifier.groups_of(&inst)) })
        };
        let mut analysis = Self {
            code,
            rows,
            fillers,
            forms: pipeline.waits.as_ref().map(|model| WaitForms::new(code.arch, model)),
            rules,
            pads: fillers.iter().map(pad).collect::<Result<_>>()?,
            parts: code.sorts.iter().map(|&groups| parts(groups)).collect(),
        };
        // Most hazards cannot arise in a given function, and need not be followed.
        for (index, row) in rows.iter().enumerate() {
            if !rules.cover(row.strict) || !analysis.parts.iter().any(|it| it[index].is_later) {
                analysis
                    .parts
                    .iter_mut()
                    .for_each(|it| (it[index].gap, it[index].is_later) = (0, false));
            }
        }
        Ok(analysis)
    }

    /// Each instruction that comes too soon, once those before it have been mended.
    pub fn breaches(&self) -> Vec<Breach> {
        self.code.solve(&self.start(), |windows, site, found| self.visit(windows, site, found))
    }

    pub fn is_clean(&self) -> bool {
        self.code
            .notes_nothing(&self.start(), |windows, site, found| self.visit(windows, site, found))
    }

    fn start(&self) -> Windows {
        let at_start = self.rows.iter().enumerate().filter(|(_, hazard)| hazard.at_start);
        let start = at_start.map(|(row, it)| self.window(row, SiteId::OUTSIDE, it.after[0].1));
        Windows(start.collect())
    }

    fn visit(&self, windows: &mut Windows, site: &Site<'_>, breaches: &mut Vec<Breach>) {
        if !windows.0.is_empty() {
            self.step(windows, site, breaches);
        }
        self.open(windows, site);
    }

    /// The instructions that pad `breach`. There are none if a wait mends it.
    pub fn padding(&self, breach: &Breach) -> Result<Vec<Instruction>> {
        let filler = usize::from(breach.hazard.filler);
        let (bits, repeat) = (self.pads[filler].bits, self.fillers[filler].repeat);
        let (mut left, mut pads) =
            (if breach.wait == 0 { breach.missing.into() } else { 0 }, Vec::new());
        while left > 0 {
            let extra = repeat.max().min(left - 1);
            pads.push(self.code.arch.decode(&repeat.set(bits, extra).to_le_bytes())?);
            left -= extra + 1;
        }
        Ok(pads)
    }

    fn window(&self, row: usize, by: SiteId, left: u8) -> Window {
        Window { row, link: 0, units: Units::NONE, by, left, undrained: self.rows[row].wait }
    }

    fn step(&self, windows: &mut Windows, site: &Site<'_>, breaches: &mut Vec<Breach>) {
        if let Some(counts) = self.forms.as_ref().and_then(|forms| forms.read(site.inst)) {
            drain(windows, &counts);
        }
        while let Some(breach) = self.worst_breach(windows, site) {
            if breach.wait == 0 {
                let pad = &self.pads[usize::from(breach.hazard.filler)];
                let is_ours = |row: usize| self.rows[row].filler == breach.hazard.filler;
                // A pad that counts for several does so only in its own unit.
                let is_single = self.fillers[usize::from(breach.hazard.filler)].repeat.is_empty();
                let other = if is_single { breach.missing } else { 1 };
                pass(windows, |row| match is_ours(row) {
                    true => breach.missing,
                    false => other * u8::from(pad.parts[row].fills),
                });
            } else {
                drain(windows, &Counts::drain(breach.wait));
            }
            breaches.push(breach);
        }
        let parts = &self.parts[site.sort];
        pass(windows, |row| match parts[row] {
            Part { ends: true, .. } => u8::MAX,
            Part { fills: true, .. } => self.length(site.inst, row),
            _ => 0,
        });
    }

    /// How many units of the filler of `row` an instruction that counts is worth.
    fn length(&self, inst: &Inst, row: usize) -> u8 {
        let filler = &self.fillers[usize::from(self.rows[row].filler)];
        if filler.repeat.is_empty() || inst.role() != Some(filler.role) {
            return 1;
        }
        let bits = inst.instruction().source(inst.instruction().shape()).bits;
        u8::try_from(filler.repeat.get(bits) + 1).unwrap_or(u8::MAX)
    }

    fn worst_breach(&self, windows: &Windows, site: &Site<'_>) -> Option<Breach> {
        let open = windows.0.iter().filter(|window| self.parts[site.sort][window.row].is_later);
        let breaches = open.filter_map(|window| {
            let hazard = &self.rows[window.row];
            let is_same = |it: &Inst| it.instruction().opcode() == site.inst.instruction().opcode();
            if hazard.unless_same && self.code.inst(window.by).is_some_and(is_same) {
                return None;
            }
            let meets = |used: &&Use| {
                let units = Units::of(site.inst, used, self.rules);
                units.overlaps(window.units)
                    && match hazard.overlap {
                        Overlap::Any => true,
                        Overlap::Exact => units == window.units,
                        Overlap::Partial => units != window.units,
                    }
            };
            let used = match hazard.through.get(window.link) {
                Some(link) => Some(*on_side(site.inst, &link.later).find(meets)?),
                None => None,
            };
            let (earlier, missing, wait) = (window.by, window.left, window.undrained);
            Some(Breach { at: site.id, earlier, hazard, used, missing, wait })
        });
        // Waits first, as they can count towards a distance.
        breaches.max_by_key(|it| (it.wait != 0, it.missing, !it.hazard.strict))
    }

    fn open(&self, windows: &mut Windows, site: &Site<'_>) {
        for (row, part) in self.parts[site.sort].iter().enumerate().filter(|(_, it)| it.gap != 0) {
            let (hazard, window) = (&self.rows[row], self.window(row, site.id, part.gap));
            if hazard.through.is_empty() {
                windows.open(window);
            }
            for (link, sides) in hazard.through.iter().enumerate() {
                let uses = on_side(site.inst, &sides.earlier);
                for used in uses.filter(|used| Units::is_in(hazard.files, used)) {
                    let units = Units::of(site.inst, used, self.rules);
                    windows.open(Window { link, units, ..window });
                }
            }
        }
    }
}

fn on_side<'a>(inst: &'a Inst, side: &Side) -> impl Iterator<Item = &'a Use> {
    inst.uses().iter().filter(move |used| match side {
        Side::Reads => used.is_read(),
        Side::Writes => used.is_write(),
        Side::Operand { name } => used.operand == Some(name),
    })
}

/// Moves on by as many units as `distance` gives for each row.
fn pass(windows: &mut Windows, distance: impl Fn(usize) -> u8) {
    windows.0.retain_mut(|window| {
        window.left = window.left.saturating_sub(distance(window.row));
        window.left != 0
    });
}

/// Closes the windows whose counters have now all drained.
fn drain(windows: &mut Windows, counts: &Counts) {
    let drained = members(counts.counters()).filter(|&counter| counts.get(counter) == Some(0));
    let drained = drained.fold(0, |set, counter| set | 1 << counter);
    windows.0.retain_mut(|window| {
        let is_ended = window.undrained != 0 && window.undrained & !drained == 0;
        window.undrained &= !drained;
        !is_ended
    });
}
