//! Makes a record from some of its fields, and works out the rest.

use alloc::format;
use alloc::vec::Vec;

use super::{Record, RecordField, RecordLayout};
use crate::table::{RecordDefault, RecordRules};
use crate::{Error, ErrorKind, Result, Span};

/// A record whose fields are still being given.
///
/// ```
/// use isaform::Span;
/// use isaform::gfx1250::KernelDescriptor;
///
/// let layout = KernelDescriptor::LAYOUT;
/// let mut builder = layout.builder([12, 5, 0], &[]);
/// for (name, value) in [("next_free_vgpr", 24), ("next_free_sgpr", 8)] {
///     builder.set(layout.field(name).unwrap(), value, Span::default())?;
/// }
/// let record = builder.finish(Span::default())?;
/// assert_eq!(record.declared_registers().collect::<Vec<_>>(), [("vgpr", 32)]);
/// # Ok::<(), isaform::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Builder {
    pub(super) layout: &'static RecordLayout,
    /// By row.
    defaults: Vec<Option<u64>>,
    /// By row, the total that a count is forced to.
    totals: Vec<Option<u64>>,
    given: Vec<Given>,
    /// Has every bit set that belongs to a given field.
    covered: Record,
}

#[derive(Debug, Clone, Copy)]
struct Given {
    field: RecordField,
    value: u64,
    span: Span,
}

impl RecordLayout {
    /// The words that select other defaults. One may come more than once.
    pub fn conditions(&self) -> impl Iterator<Item = &'static str> + use<> {
        let words = self.rows.iter().flat_map(|row| [row.rules.when, forced_totals(row.rules)]);
        words.flatten().map(|&(word, _)| word)
    }

    /// Starts a record for the processor of this `version`.
    ///
    /// `conditions` are the words that select other defaults, such as the name of a mode. Those
    /// that the definition does not mention have no effect.
    pub fn builder(&'static self, version: [u8; 3], conditions: &[&str]) -> Builder {
        let defaults = self.rows.iter().map(|row| {
            let mut others = row.rules.when.iter();
            match (others.find(|(word, _)| conditions.contains(word)), &row.rules.default) {
                (Some(&(_, value)), _) | (None, &RecordDefault::Number { value }) => Some(value),
                (None, &RecordDefault::Version { part }) => Some(version[part].into()),
                (None, RecordDefault::Required | RecordDefault::Sum { .. }) => None,
            }
        });
        let totals = self.rows.iter().map(|row| {
            let mut totals = forced_totals(row.rules).iter();
            totals.find(|(word, _)| conditions.contains(word)).map(|&(_, total)| total)
        });
        Builder {
            layout: self,
            defaults: defaults.collect(),
            totals: totals.collect(),
            given: Vec::with_capacity(self.rows.len()),
            covered: Record::zeroed(self),
        }
    }
}

fn forced_totals(rules: &'static RecordRules) -> &'static [(&'static str, u64)] {
    rules.granule.as_ref().map_or(&[], |granule| granule.always)
}

impl Builder {
    /// Gives `field` a value, written at `span`. Its range is checked by [`finish`](Self::finish),
    /// since it may depend on other fields.
    pub fn set(&mut self, field: RecordField, value: i64, span: Span) -> Result<()> {
        if self.layout.syntax.last_wins {
            self.given.retain(|given| given.field != field);
        } else if self.is_given(field)
            && let Some(earlier) = self.given.iter().find(|given| given.field.meets(field))
        {
            let message = match earlier.field {
                same if same == field => format!("`{field}` is given twice"),
                other => format!("`{field}` has bits that `{other}` has already set"),
            };
            return Err(Error::new(ErrorKind::Repeated, span, message));
        }
        self.given.push(Given { field, value: value.cast_unsigned(), span });
        self.covered.store(field, u64::MAX);
        Ok(())
    }

    /// Whether any bit of `field` has been given a value.
    pub fn is_given(&self, field: RecordField) -> bool {
        match field.width() {
            0 => self.find(field).is_some(),
            _ => field.belongs_to(self.layout) && self.covered.stored(field) != 0,
        }
    }

    /// Fills in the other fields and checks them all. A missing field is reported at `end`.
    pub fn finish(self, end: Span) -> Result<Record> {
        let mut record = Record::zeroed(self.layout);
        for (field, default) in self.layout.fields().zip(&self.defaults) {
            let Some(default) = *default else { continue };
            if field.rules().fixed
                && let Some(given) = self.find(field).filter(|given| given.value != default)
            {
                let message = format!("`{field}` can only be {default} for this target");
                return Err(Error::new(ErrorKind::OutOfRange, given.span, message));
            }
            // Zero is there already, and must not clear the defaults of the fields within this one.
            if default != 0 {
                record.set(field, default).map_err(|error| error.at(end))?;
            }
        }
        // Counts come last, as they may depend on any other field.
        let (counts, plain): (Vec<&Given>, Vec<_>) =
            self.given.iter().partition(|given| given.field.rules().granule.is_some());
        for given in plain {
            record.set(given.field, given.value).map_err(|error| error.at(given.span))?;
        }
        for (field, default) in self.layout.fields().zip(&self.defaults) {
            if default.is_none() && !self.is_given(field) {
                let missing =
                    || Error::new(ErrorKind::Syntax, end, format!("`{field}` is missing"));
                let value = record.implied(field).ok_or_else(missing)?;
                record.set(field, value).map_err(|error| error.at(end))?;
            }
        }
        for given in counts {
            let count = given.value.max(record.floor(given.field));
            record.set(given.field, count).map_err(|error| error.at(given.span))?;
            if let Some(total) = self.total(given.field, count) {
                record.store_total(given.field, total);
            }
        }
        let value = |field| self.find(field).map_or_else(|| record.get(field), |given| given.value);
        for given in &self.given {
            record.check(given.field, value).map_err(|error| error.at(given.span))?;
        }
        Ok(record)
    }

    /// A count with what other fields add to it, where that is not always the same.
    fn total(&self, field: RecordField, count: u64) -> Option<u64> {
        let mut totals = self.layout.fields().zip(&self.totals);
        let forced = totals.find_map(|(other, total)| total.filter(|_| other == field));
        let extras = field.rules().granule.as_ref()?.extra_if.iter().map(|&(row, extra)| {
            let given = self.find(self.layout.field_at(row)).map(|given| given.value);
            if given.or(self.defaults[row]).unwrap_or(0) == 0 { 0 } else { extra }
        });
        forced.or(extras.max().map(|extra| count + extra))
    }

    fn find(&self, field: RecordField) -> Option<&Given> {
        self.given.iter().find(|given| given.field == field)
    }
}
