//! Resolves an entry of `[timings]`, with the units that it holds.

use isaform_core::table::{Hold, Occupation, Timing};

use super::{Context, schema};
use crate::keep::{Keep, KeepAll, shared};
use crate::report::Name;

impl Context<'_> {
    pub(super) fn timing(self, name: &Name) -> Option<(Timing, Occupation)> {
        let entry = self.schema.timings.find(name, self.report)?;
        let (timing, mut occupation) = self.figures(name, entry)?;
        if let Some(name) = &entry.disputed_by {
            let other = self.schema.timings.find(name, self.report)?;
            if other.disputed_by.is_some() {
                return self.report.fail(name.span(), format!("`{name}` is disputed itself"));
            }
            occupation.disputed_by = Some(shared(self.figures(name, other)?));
        }
        Some((timing, occupation))
    }

    fn figures(self, name: &Name, entry: &schema::Timing) -> Option<(Timing, Occupation)> {
        let schema::Timing { issue, latency, chained, .. } = *entry;
        if chained.is_some_and(|it| it > latency || entry.holds.is_empty()) {
            let message = format!("`chained` of `{name}` needs a unit, and is at most its latency");
            return self.report.fail(name.span(), message);
        }
        let holds = entry.holds.iter().map(|(unit, &cycles)| self.hold(unit, cycles));
        let holds = holds.collect::<Option<Vec<_>>>()?.keep_all();
        Some((
            Timing { issue, latency, source: entry.source.keep() },
            Occupation { holds, chained, disputed_by: None },
        ))
    }

    fn hold(self, name: &Name, cycles: u16) -> Option<Hold> {
        let order = self.schema.units.find(name, self.report)?.order;
        let place = self.schema.units.entries.get_index_of(name)?;
        if place >= Hold::UNITS {
            let message = format!("a folder has at most {} units", Hold::UNITS);
            return self.report.fail(name.span(), message);
        }
        Some(Hold { name: name.keep(), unit: place as u8, order, cycles })
    }
}
