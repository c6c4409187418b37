//! Runs instructions in any order, with the waits, settings and padding that this order needs.

use alloc::vec::Vec;

use super::outlook::Outlook;
use super::regions::sees_high_bits;
use super::traces::Traces;
use crate::high_bits::HighBits;
use crate::ir::analysis::{Clock, Code, Cost, Costs, Counts, InFlight, Rules, Site, View, Windows};
use crate::ir::analysis::{HazardAnalysis, WaitAnalysis, hazard_model, wait_model};

/// The rules by which a wave adds what the code lacks. With none, it adds nothing of that kind.
#[derive(Debug, Clone, Copy)]
pub struct Mending {
    pub waits: Option<Rules>,
    pub padding: Option<Rules>,
}

/// What the instructions since the last setting need of the high bits.
type Slots = [Option<u8>; HighBits::SLOTS];

/// The state of a run.
#[derive(Clone)]
pub struct Wave {
    pub clocks: Vec<Clock>,
    in_flight: InFlight,
    windows: Windows,
    slots: Slots,
}

impl Wave {
    /// A copy with only the clock that has this view.
    pub fn in_view(&self, view: View) -> Self {
        let clocks = self.clocks.iter().filter(|it| it.view == view).cloned().collect();
        let (in_flight, windows) = (self.in_flight.clone(), self.windows.clone());
        Self { clocks, in_flight, windows, slots: self.slots }
    }
}

/// What it would take to run an instruction next.
#[derive(Clone, Copy)]
pub struct Prospect {
    /// The cycle in which it would issue.
    pub start: u64,
    /// The cycles until then that go to stalls and padding.
    pub waste: u64,
    pub sets_high_bits: bool,
}

/// All that a wave needs to know of a function.
pub struct Machine<'a> {
    code: &'a Code<'a>,
    /// By site.
    costs: Vec<Cost<'a>>,
    pub outlook: Outlook,
    waits: Option<WaitAnalysis<'a>>,
    hazards: Option<HazardAnalysis<'a>>,
    /// By site: the high bits that the input has there.
    high_bits: Vec<HighBits>,
    /// What a wait or a setting costs.
    control: Cost<'static>,
    /// By filler: what one unit costs.
    pads: Vec<Cost<'static>>,
}

impl<'a> Machine<'a> {
    pub fn new(code: &'a Code<'a>, traces: &Traces, mending: Mending) -> Self {
        let (waits, hazards) = (wait_model(code.arch).ok(), hazard_model(code.arch).ok());
        let mut tables = Costs::new(code.arch);
        let costs: Vec<_> = code.sites.iter().map(|site| tables.of(site.inst)).collect();
        let fillers = hazards.iter().flat_map(|model| model.fillers);
        Self {
            code,
            outlook: Outlook::new(code, &costs, traces),
            costs,
            waits: waits.zip(mending.waits).map(|(it, rules)| WaitAnalysis::new(code, it, rules)),
            hazards: (hazards.zip(mending.padding))
                .map(|(it, rules)| HazardAnalysis::new(code, it, rules)),
            high_bits: code.function.with_modes().map(|(_, mode)| mode.high).collect(),
            control: tables.of_role(waits.and_then(|it| Some(it.instructions.first()?.role))),
            pads: fillers.map(|filler| tables.of_role(Some(filler.role))).collect(),
        }
    }

    pub fn cost(&self, site: &Site<'_>) -> &Cost<'a> {
        &self.costs[site.id.index()]
    }

    /// A wave at the function's start, with a clock for each view.
    pub fn start(&self) -> Wave {
        Wave {
            clocks: View::ALL.iter().map(|&view| Clock::new(self.code.arch, view)).collect(),
            in_flight: self.waits.as_ref().map(WaitAnalysis::start).unwrap_or_default(),
            windows: self.hazards.as_ref().map(HazardAnalysis::start).unwrap_or_default(),
            slots: HighBits::default().0.map(Some),
        }
    }

    /// Gives the wave the high bits that `block` starts with.
    pub fn enter(&self, wave: &mut Wave, block: usize) {
        if let Some(first) = self.code.block(block).first() {
            wave.slots = self.high_bits[first.id.index()].0.map(Some);
        }
    }

    pub fn run(&self, wave: &mut Wave, site: &Site<'_>) {
        let (mut needs, mut breaches) = (Vec::new(), Vec::new());
        self.waits.iter().for_each(|it| it.visit(&mut wave.in_flight, site, &mut needs));
        self.hazards.iter().for_each(|it| it.visit(&mut wave.windows, site, &mut breaches));
        let mut issue = |cost: &Cost<'_>| wave.clocks.iter_mut().for_each(|it| _ = it.issue(cost));
        for need in needs {
            issue(&Cost {
                counts: Counts::from_iter([(need.counter, need.count)]),
                ..self.control
            });
        }
        let wanted = self.wanted_slots(site);
        if clash(wave.slots, wanted) {
            issue(&self.control);
            wave.slots = Slots::default();
        }
        let shared = core::array::from_fn(|slot| wave.slots[slot].or(wanted[slot]));
        wave.slots = site.inst.setting().map_or(shared, |high| high.0.map(Some));
        for breach in breaches {
            if breach.wait.counters() != 0 {
                issue(&Cost { counts: breach.wait, ..self.control });
            }
            (0..breach.missing).for_each(|_| issue(&self.pads[usize::from(breach.hazard.filler)]));
        }
        issue(self.cost(site));
    }

    /// Runs `sites`, and gives for each clock when the code after them can go on at full speed.
    pub fn run_all(&self, wave: &mut Wave, sites: &[&Site<'_>]) -> Vec<u64> {
        let end = self.outlook.end_of(sites);
        let mut ends: Vec<_> = wave.clocks.iter().map(|clock| clock.now).collect();
        for site in sites {
            self.run(wave, site);
            for (clock, latest) in wave.clocks.iter().zip(&mut ends) {
                let issue = clock.now - u64::from(clock.view.figures(self.cost(site)).issue);
                *latest = (*latest).max(issue + self.tail(site, end, clock.view));
            }
        }
        ends
    }

    /// How long before `end`, a time of the outlook, `site` must issue to hold nothing up after it.
    pub fn tail(&self, site: &Site<'_>, end: u64, view: View) -> u64 {
        let figures = view.figures(self.cost(site));
        let overhang = u64::from(figures.chained).saturating_sub(self.outlook.slack(site, end));
        overhang.max(figures.interval().into())
    }

    /// By the wave's first clock.
    pub fn prospect(&self, wave: &Wave, site: &Site<'_>) -> Prospect {
        let (clock, cost) = (&wave.clocks[0], self.cost(site));
        let need = self.waits.as_ref().and_then(|it| it.first_need(&wave.in_flight, site));
        let breach = self.hazards.as_ref().and_then(|it| it.worst_breach(&wave.windows, site));
        let sets_high_bits = clash(wave.slots, self.wanted_slots(site));
        let counts = need.iter().map(|need| (need.counter, need.count)).collect();
        let controls = u64::from(need.is_some()) + u64::from(sets_high_bits);
        let padding = breach.map_or(0, |breach| breach.missing.max(1).into());
        let prepared = clock.now.max(clock.fallen(&counts)) + controls + padding;
        let start = prepared.max(clock.supplied(cost)).max(clock.admitted(cost));
        Prospect { start, waste: (start - clock.now - controls).max(padding), sets_high_bits }
    }

    fn wanted_slots(&self, site: &Site<'_>) -> Slots {
        let (own, there) = (site.inst.high_bits(), self.high_bits[site.id.index()].0);
        match sees_high_bits(site.inst) {
            true => core::array::from_fn(|slot| own[slot].or(Some(there[slot]))),
            false => own,
        }
    }
}

fn clash(held: Slots, wanted: Slots) -> bool {
    held.into_iter().zip(wanted).any(|(a, b)| a.zip(b).is_some_and(|(a, b)| a != b))
}
