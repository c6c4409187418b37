//! The hazards that may have started and not yet passed, and how distance and waits end them.

use alloc::vec::Vec;

use super::bit_set::BitSet;
use super::{Counts, Facts, SiteId, Units, members, unite};

/// A hazard that has started and not yet passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub row: usize,
    /// The index of its entry in the row's `through`. `units` are the earlier instruction's
    /// registers.
    pub link: usize,
    pub units: Units,
    pub stage: Stage,
    /// What the row compares the two instructions by, if by anything.
    pub match_key: MatchKey,
    pub by: SiteId,
    pub left: u8,
    pub undrained: u32,
    /// The highest count at which a wait ends it, if that can be above zero.
    pub behind: Option<u8>,
    /// The count that ends it if `behind` is `None`.
    pub wait_for: u8,
}

/// How far a hazard of more than two instructions has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The later instruction can breach it. Other hazards are always at this stage.
    Open,
    /// What must lie between the two has not run yet.
    Uncrossed,
    /// The first result is written.
    First,
    /// What the two must straddle has run.
    Straddling,
    /// The second result is written, to these registers.
    Second(Units),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct MatchKey {
    /// The value of the row's `same_bits`.
    pub bits: u64,
    /// The form, and a byte for the width of each of its first operands.
    pub form: Option<(u16, u32)>,
}

impl Window {
    /// The highest count that ends it.
    pub fn count(&self) -> u8 {
        self.behind.unwrap_or(0).max(self.wait_for)
    }

    fn key(&self) -> impl Ord + use<> {
        (self.units, self.row, self.link, self.stage, self.match_key)
    }

    fn absorb(&mut self, other: &Self) {
        (self.left, self.by) = (self.left, self.by).max((other.left, other.by));
        self.undrained |= other.undrained;
        self.behind = self.behind.min(other.behind);
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Windows {
    pub open: Vec<Window>,
    pub primed: BitSet,
}

impl Facts for Windows {
    fn join(&mut self, other: &Self) {
        unite(&mut self.open, &other.open, Window::key, Window::absorb);
        self.primed.join(&other.primed);
    }
}

impl Windows {
    pub fn add(&mut self, window: Window) {
        let is_same = |it: &&mut Window| it.units == window.units && it.key() == window.key();
        match self.open.iter_mut().find(is_same) {
            Some(older) => older.absorb(&window),
            None => self.open.push(window),
        }
    }

    /// Moves on by as many units as `distance` gives for each row.
    pub fn pass(&mut self, distance: impl Fn(usize) -> u8) {
        self.open.retain_mut(|window| {
            let units = distance(window.row);
            window.left = window.left.saturating_sub(units);
            window.behind = window.behind.map(|it| it.saturating_add(units));
            window.left != 0
        });
    }

    /// Closes the windows whose counters have now all fallen far enough.
    pub fn wait(&mut self, counts: &Counts) {
        self.open.retain_mut(|window| {
            let is_low = |&it: &u8| counts.get(it).is_some_and(|it| it <= window.count());
            let drained = members(window.undrained).filter(is_low).fold(0, |set, it| set | 1 << it);
            window.undrained &= !drained;
            drained == 0 || window.undrained != 0
        });
    }
}
