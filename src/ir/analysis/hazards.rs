//! Finds the instructions that come too soon after others.

use alloc::format;
use alloc::vec::Vec;
use core::cell::OnceCell;
use core::ops::Range;

use super::groups::Classifier;
use super::windows::{MatchKey, Stage, Window, Windows};
use super::{Code, Counts, Rules, Site, SiteId, Units, WaitForms, blank, members};
use crate::high_bits::HighBits;
use crate::ir::{Inst, Use, register_units};
use crate::table::{Hazard, Kind, OperandSlot, Overlap, Pipeline, Side};
use crate::{Access, Class, Error, ErrorKind, Instruction, Result};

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
    /// The wait that mends it instead, if one does.
    pub wait: Counts,
}

/// How one sort of instruction takes part in one hazard.
#[derive(Clone, Copy, Default)]
struct Involvement {
    /// How many units it must be from a later instruction, or zero.
    gap: u8,
    is_later: bool,
    ends: bool,
    fills: bool,
    disorders: bool,
    primes: bool,
    is_straddled: bool,
    is_crossed: bool,
}

impl Involvement {
    /// How an instruction in `groups` takes part in each hazard.
    fn all(pipeline: &Pipeline, groups: u128) -> Vec<Self> {
        let involvement = |row: &Hazard| Self {
            gap: row.after.iter().find(|(it, _)| it.picks(groups)).map_or(0, |&(_, gap)| gap),
            is_later: row.before.picks(groups),
            ends: row.ended_by.picks(groups),
            fills: !row.until_wait
                && pipeline.fillers[usize::from(row.filler)].counts.picks(groups),
            disorders: row.out_of_order.picks(groups),
            primes: row.primed.as_ref().is_some_and(|it| it.by.picks(groups)),
            is_straddled: row.straddles.as_ref().is_some_and(|it| it.over.picks(groups)),
            is_crossed: row.across.as_ref().is_some_and(|it| it.picks(groups)),
        };
        pipeline.hazards.iter().map(involvement).collect()
    }
}

/// An instruction that pads.
struct Pad {
    bits: u128,
    /// By row.
    involvements: Vec<Involvement>,
}

pub struct HazardAnalysis<'a> {
    code: &'a Code<'a>,
    rows: &'static [Hazard],
    pipeline: &'static Pipeline,
    pub forms: Option<WaitForms>,
    rules: Rules,
    /// By sort, and then by row.
    involvements: Vec<Vec<Involvement>>,
    /// The rows that can arise in the function. Most cannot, and need not be followed.
    live: Vec<usize>,
    /// By filler.
    pads: Vec<OnceCell<Result<Pad>>>,
    registers: usize,
}

impl<'a> HazardAnalysis<'a> {
    pub fn new(code: &'a Code<'a>, pipeline: &'static Pipeline, rules: Rules) -> Self {
        let (rows, group) = (pipeline.hazards, rules.group(code.arch));
        let involvements: Vec<_> =
            code.sorts.iter().map(|it| Involvement::all(pipeline, it | group)).collect();
        let is_live = |&index: &usize| {
            let (row, any) = (&rows[index], |key: fn(Involvement) -> bool| {
                involvements.iter().any(|it| key(it[index]))
            });
            rules.cover(row.strict)
                && (row.at_start || any(|it| it.gap != 0))
                && (row.until_wait || any(|it| it.is_later))
                && (row.straddles.is_none() || any(|it| it.is_straddled))
                && (row.across.is_none() || any(|it| it.is_crossed))
        };
        Self {
            code,
            rows,
            pipeline,
            forms: pipeline.waits.as_ref().map(|model| WaitForms::new(code.arch, model)),
            rules,
            live: (0..rows.len()).filter(is_live).collect(),
            involvements,
            pads: pipeline.fillers.iter().map(|_| OnceCell::new()).collect(),
            registers: register_units(code.arch),
        }
    }

    /// Each instruction that comes too soon, once those before it have been mended.
    pub fn breaches(&self) -> Vec<Breach> {
        self.breaches_without(|_| false)
    }

    /// The same, as if the instructions that `is_gone` picks were not there.
    pub fn breaches_without(&self, is_gone: impl Fn(&Site<'_>) -> bool) -> Vec<Breach> {
        self.code.solve(&self.start(), |windows, site, found| {
            if !is_gone(site) {
                self.visit(windows, site, found);
            }
        })
    }

    pub fn is_clean(&self) -> bool {
        self.code
            .notes_nothing(&self.start(), |windows, site, found| self.visit(windows, site, found))
    }

    /// Whether the wait at `site` can help to end some hazard of the function.
    pub fn can_help(&self, site: &Site<'_>, counts: &Counts) -> bool {
        self.live.iter().any(|&row| {
            let involvement = self.involvements[site.sort][row];
            involvement.fills || involvement.ends || self.rows[row].wait & counts.counters() != 0
        })
    }

    pub fn start(&self) -> Windows {
        let mut windows = Windows::default();
        for &row in self.live.iter().filter(|&&row| self.rows[row].at_start) {
            windows.add(self.window(row, SiteId::OUTSIDE, self.rows[row].after[0].1));
        }
        if self.code.sites.iter().any(|site| self.code.returns(site)) {
            self.prime_all(&mut windows);
        }
        windows
    }

    /// Runs `site`, after the padding that it lacks.
    pub fn visit(&self, windows: &mut Windows, site: &Site<'_>, breaches: &mut Vec<Breach>) {
        let mut seconds = Vec::new();
        if !windows.open.is_empty() {
            self.mend(windows, site, breaches);
            seconds = self.straddle(windows, site);
            self.pass(windows, site);
        }
        seconds.into_iter().for_each(|window| windows.add(window));
        if self.code.calls_out(site) {
            self.prime_all(windows);
        }
        for &row in &self.live {
            // A register that is primed for one use is primed only for later instructions.
            let is_once = self.rows[row].primed.as_ref().is_some_and(|it| it.once);
            let involvement = self.involvements[site.sort][row];
            if involvement.primes && !is_once {
                self.prime(windows, site, row);
            }
            if involvement.gap != 0 {
                self.open(windows, site, row);
            }
            if involvement.primes && is_once {
                self.prime(windows, site, row);
            }
        }
    }

    /// The instructions that pad `breach`. There are none if a wait mends it.
    pub fn padding(&self, breach: &Breach) -> Result<Vec<Inst>> {
        let index = usize::from(breach.hazard.filler);
        let (bits, filler) =
            (self.pad(index).as_ref().map_err(Clone::clone)?.bits, &self.pipeline.fillers[index]);
        let (mut left, mut pads) = (u64::from(breach.missing), Vec::new());
        while left > 0 {
            let extra = filler.repeat.max().min(left - 1);
            let pad = self.code.arch.decode(&filler.repeat.set(bits, extra).to_le_bytes())?;
            pads.push(match filler.moves {
                Some(operand) => self_move(pad, self.code[breach.at].inst, operand)?,
                None => Inst::new(pad),
            });
            left -= extra + 1;
        }
        Ok(pads)
    }

    /// Most functions need none, and to find one takes a search of all instructions.
    fn pad(&self, filler: usize) -> &Result<Pad> {
        self.pads[filler].get_or_init(|| {
            let (arch, pipeline) = (self.code.arch, self.pipeline);
            let bits = blank(arch, pipeline.fillers[filler].role)?;
            let inst = Inst::new(arch.decode(&bits.to_le_bytes())?);
            let groups = Classifier::new(pipeline.groups).groups_of(&inst);
            Ok(Pad {
                bits,
                involvements: Involvement::all(pipeline, groups | self.rules.group(arch)),
            })
        })
    }

    fn window(&self, row: usize, by: SiteId, left: u8) -> Window {
        let (units, stage, match_key) = (Units::NONE, Stage::Open, MatchKey::default());
        let Hazard { wait: undrained, wait_for, .. } = self.rows[row];
        Window {
            row,
            link: 0,
            units,
            stage,
            match_key,
            by,
            left,
            undrained,
            behind: None,
            wait_for,
        }
    }

    /// Notes each hazard that `site` breaches, and goes on as if that had been mended.
    fn mend(&self, windows: &mut Windows, site: &Site<'_>, breaches: &mut Vec<Breach>) {
        if let Some(counts) = self.forms.as_ref().and_then(|forms| forms.read(site.inst)) {
            windows.wait(&counts);
        }
        while let Some(breach) = self.worst_breach(windows, site) {
            windows.wait(&breach.wait);
            if breach.missing != 0 {
                self.pass_padding(windows, breach.hazard.filler, breach.missing);
            }
            breaches.push(breach);
        }
    }

    fn pass_padding(&self, windows: &mut Windows, filler: u8, units: u8) {
        // A pad that counts for several does so only in its own unit.
        let is_single = self.pipeline.fillers[usize::from(filler)].repeat.is_empty();
        let pad = self.pad(filler.into()).as_ref();
        windows.pass(|row| match pad.map_or(Involvement::default(), |pad| pad.involvements[row]) {
            Involvement { ends: true, .. } => u8::MAX,
            _ if self.rows[row].filler == filler && !self.rows[row].until_wait => units,
            Involvement { fills: true, .. } if is_single => units,
            Involvement { fills, .. } => fills.into(),
        });
    }

    fn pass(&self, windows: &mut Windows, site: &Site<'_>) {
        let involvements = &self.involvements[site.sort];
        windows
            .open
            .iter_mut()
            .filter(|it| involvements[it.row].disorders)
            .for_each(|it| it.behind = None);
        windows.pass(|row| match involvements[row] {
            Involvement { ends: true, .. } => u8::MAX,
            Involvement { fills: true, .. } => self.length(site.inst, row),
            _ => 0,
        });
    }

    /// How many units of the filler of `row` an instruction that counts is worth.
    fn length(&self, inst: &Inst, row: usize) -> u8 {
        let filler = &self.pipeline.fillers[usize::from(self.rows[row].filler)];
        if filler.repeat.is_empty() || inst.role() != Some(filler.role) {
            return 1;
        }
        u8::try_from(filler.repeat.get(bits(inst)) + 1).unwrap_or(u8::MAX)
    }

    pub fn worst_breach(&self, windows: &Windows, site: &Site<'_>) -> Option<Breach> {
        // Code outside the function cannot know what it would have to wait for.
        let leaves = site.inst.is(Class::Branch)
            && (self.code.calls_out(site) || self.code.cfg.leaves(site.block));
        let breaches = windows.open.iter().filter_map(|window| {
            if leaves && self.rows[window.row].until_wait {
                return Some((window, None));
            }
            let is_later = self.involvements[site.sort][window.row].is_later;
            is_later.then(|| Some((window, self.meeting(window, site.inst)?)))?
        });
        // Waits first, as they can count towards a distance.
        let (window, used) = breaches
            .max_by_key(|(it, _)| (it.undrained != 0, it.left, !self.rows[it.row].strict))?;
        Some(Breach {
            at: site.id,
            earlier: window.by,
            hazard: &self.rows[window.row],
            used,
            missing: if window.undrained == 0 { window.left } else { 0 },
            wait: members(window.undrained).map(|it| (it, window.count())).collect(),
        })
    }

    /// Whether `later` breaches `window`, and through which of its registers if through any.
    fn meeting(&self, window: &Window, later: &Inst) -> Option<Option<Use>> {
        let hazard = &self.rows[window.row];
        let find = |side: &Side, earlier: Units| {
            on_side(later, side, self.rules).copied().find(|used| {
                let units = Units::of_half(later, used, self.rules);
                units.overlaps(earlier)
                    && match hazard.overlap {
                        Overlap::Any => true,
                        Overlap::Exact => units == earlier,
                        Overlap::Partial => units != earlier,
                        Overlap::Unchained => {
                            units != earlier || match_key(hazard, later) != window.match_key
                        }
                    }
            })
        };
        let used = match (hazard.through.get(window.link), window.stage) {
            (_, Stage::Uncrossed) => return None,
            (None, _) => None,
            (Some(link), Stage::Open) => Some(find(&link.later, window.units)?),
            (Some(link), Stage::Second(second)) => {
                Some(find(&link.later, second).and(find(&link.later, window.units))?)
            }
            (Some(_), Stage::First | Stage::Straddling) => return None,
        };
        let match_key = match_key(hazard, later);
        let is_exempt = match_key.bits != window.match_key.bits
            || hazard.unless_same && match_key == window.match_key;
        (!is_exempt).then_some(used)
    }

    fn open(&self, windows: &mut Windows, site: &Site<'_>, row: usize) {
        let (hazard, involvement) = (&self.rows[row], self.involvements[site.sort][row]);
        let mut window = self.window(row, site.id, involvement.gap);
        window.match_key = match_key(hazard, site.inst);
        window.behind = (!involvement.disorders).then_some(0);
        if let Some(straddle) = &hazard.straddles {
            (window.stage, window.left) = (Stage::First, straddle.within);
        }
        if hazard.across.is_some() {
            window.stage = Stage::Uncrossed;
        }
        if hazard.through.is_empty() {
            windows.add(window);
        }
        for (link, units) in self.earlier_units(site.inst, hazard) {
            if let Some(priming) = &hazard.primed {
                let places = self.places(row, units.registers());
                if !windows.primed.has_any(places.clone()) {
                    continue;
                } else if priming.once {
                    windows.primed.remove(places);
                }
            }
            windows.add(Window { link, units, ..window });
        }
    }

    /// The registers through which `inst` starts `hazard`, each with its place in `through`.
    fn earlier_units(&self, inst: &Inst, hazard: &Hazard) -> impl Iterator<Item = (usize, Units)> {
        hazard.through.iter().enumerate().flat_map(move |(link, sides)| {
            let uses = on_side(inst, &sides.earlier, self.rules);
            let uses = uses.filter(|used| Units::is_in(hazard.files, used));
            uses.map(move |used| (link, Units::of_half(inst, used, self.rules)))
        })
    }

    /// Advances the hazards of more than two instructions, and returns those that `site` completes.
    fn straddle(&self, windows: &mut Windows, site: &Site<'_>) -> Vec<Window> {
        let mut seconds = Vec::new();
        windows.open.retain_mut(|window| {
            if window.stage == Stage::Open {
                return true;
            }
            let involvement = self.involvements[site.sort][window.row];
            let hazard = &self.rows[window.row];
            let written = || self.earlier_units(site.inst, hazard).filter(|_| involvement.gap != 0);
            let is_written = |old: Units| {
                let (old, mut new) = (old.registers(), written().map(|(_, it)| it.registers()));
                new.any(|new| new.start <= old.start && old.end <= new.end)
            };
            match window.stage {
                Stage::Uncrossed if involvement.is_crossed => window.stage = Stage::Open,
                Stage::Uncrossed => {}
                _ if is_written(window.units) => return false,
                Stage::Second(second) => return !is_written(second),
                Stage::First if involvement.is_straddled => window.stage = Stage::Straddling,
                Stage::Straddling => seconds.extend(written().map(|(_, second)| Window {
                    stage: Stage::Second(second),
                    left: involvement.gap,
                    ..*window
                })),
                _ => {}
            }
            true
        });
        seconds
    }

    fn prime(&self, windows: &mut Windows, site: &Site<'_>, row: usize) {
        let hazard = &self.rows[row];
        let Some(priming) = &hazard.primed else { return };
        let uses = priming.through.iter().flat_map(|side| on_side(site.inst, side, self.rules));
        for used in uses.filter(|used| Units::is_in(hazard.files, used)) {
            let (granule, units) = (usize::from(priming.granule), used.units());
            let start = units.start - usize::from(used.register.index) % granule;
            let end = start + (units.end - start).next_multiple_of(granule);
            windows.primed.insert(self.places(row, start..end.min(self.registers)));
        }
    }

    /// Code outside the function may have left any register primed, if nothing uses that up.
    fn prime_all(&self, windows: &mut Windows) {
        for &row in self.live.iter().filter(|_| self.rules == Rules::Strict) {
            if self.rows[row].primed.as_ref().is_some_and(|it| !it.once) {
                windows.primed.insert(self.places(row, 0..self.registers));
            }
        }
    }

    /// Where [`Windows::primed`] has these registers for `row`.
    fn places(&self, row: usize, registers: Range<usize>) -> Range<usize> {
        let base =
            self.rows[..row].iter().filter(|it| it.primed.is_some()).count() * self.registers;
        base + registers.start..base + registers.end
    }
}

fn on_side<'a>(inst: &'a Inst, side: &Side, rules: Rules) -> impl Iterator<Item = &'a Use> {
    // Where halves are told apart, an operand that only writes one does not read it.
    let writes_half = move |used: &Use| {
        let only_writes =
            |it: &&OperandSlot| Some(it.name) == used.operand && it.access == Access::Write;
        rules == Rules::Certain
            && used.register.half.is_some()
            && inst.instruction().shape().slots.iter().any(only_writes)
    };
    inst.uses().iter().filter(move |used| match side {
        Side::Reads => used.is_read() && !writes_half(used),
        Side::Writes => used.is_write(),
        Side::Implicit => used.operand.is_none(),
        Side::Results => used.is_write() && used.operand.is_some(),
        Side::Operand { name } => used.operand == Some(name),
    })
}

fn bits(inst: &Inst) -> u128 {
    inst.instruction().source(inst.instruction().shape()).bits
}

fn match_key(hazard: &Hazard, inst: &Inst) -> MatchKey {
    let (instruction, bits) = (inst.instruction(), bits(inst));
    let form = (hazard.unless_same || hazard.overlap == Overlap::Unchained).then(|| {
        let slots = instruction.shape().slots.iter().take(size_of::<u32>());
        let widths = slots.map(|slot| match slot.selected(bits).map(|it| &it.kind) {
            Some(Kind::Coded { codes }) => codes.registers,
            _ => 0,
        });
        (instruction.form_index(), widths.fold(0, |all, it| all << u8::BITS | u32::from(it)))
    });
    MatchKey { bits: hazard.same_bits.get(bits), form }
}

/// `pad`, which is a move, from and to the first register that `later` has as `operand`.
fn self_move(pad: Instruction, later: &Inst, operand: &str) -> Result<Inst> {
    let named = later.instruction().operands().find(|it| it.name == operand);
    let held = named.and_then(|it| it.operand.register()).ok_or_else(|| {
        let message = format!("the padding before this needs a register as its `{operand}`");
        Error::new(ErrorKind::Unsupported, later.origin.span, message)
    })?;
    let register = held.file.at(held.index);
    let high = HighBits::slot(later.instruction(), operand).and_then(|it| later.high_bits()[it]);
    let pad = pad.with_operand(0, register)?.with_operand(1, register)?;
    Ok(Inst::with_high_bits(pad, HighBits([high.unwrap_or(0); HighBits::SLOTS])))
}
