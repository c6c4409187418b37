//! `[numbers]`: how a number that a field holds is read and printed.

use isaform_core::table::{Branch, Field, Mapping, Number, RegisterSet, Sign};

use super::Context;
use super::formats::Format;
use super::schema;
use super::values::Values;
use crate::keep::{Keep, KeepAll, shared};
use crate::report::Name;

impl schema::Number {
    /// It without its mapping.
    pub fn plain(&self) -> Number {
        let otherwise = if self.hex { (0, -1) } else { (i64::MIN + 1, i64::MAX) };
        let decimal = self.decimal.as_ref().and_then(Values::range).unwrap_or(otherwise);
        // Taking either sign, it prints a negative number only where it is asked to.
        let is_unsigned = self.decimal.is_none() && self.sign == Sign::Either;
        Number {
            sign: self.sign,
            scale: self.scale.unwrap_or(1).max(1),
            max: self.max,
            decimal: if is_unsigned { (0, decimal.1) } else { decimal },
            branch: self.branch.as_ref().map(|it| Branch {
                from: it.from,
                unit: it.unit.unwrap_or(1).max(1),
                is_forward: false,
                avoid: it.avoid,
            }),
            mapping: None,
        }
    }

    /// Whether only a phrase can read and print it.
    pub fn needs_phrase(&self) -> bool {
        self.set.is_some() || !self.names.is_empty() || self.region || self.is_address()
    }

    fn is_address(&self) -> bool {
        self.branch.as_ref().is_some_and(|branch| branch.address)
    }
}

impl Context<'_> {
    /// The number `name`, in `field` of `format`.
    pub fn number(
        self,
        name: &Name,
        written: &schema::Number,
        format: &Format,
        field: Field,
    ) -> Option<&'static Number> {
        let is_shifted = written.bias != 0 || written.less.is_some() || written.wraps.is_some();
        let fault = match written {
            _ if written.branch.is_some() && (is_shifted || !written.except.0.is_empty()) => {
                Some("a branch has no `bias`, `less`, `wraps` or `except`")
            }
            _ if written.set.is_some() && (is_shifted || written.branch.is_some()) => {
                Some("a set of registers has no `bias`, `less`, `wraps` or `branch`")
            }
            schema::Number { wraps: Some(0 | 64..), .. } => Some("`wraps` is 1 to 63"),
            _ if (written.takes_bits || written.wraps.is_some())
                && written.sign != Sign::Signed =>
            {
                Some("`takes_bits` and `wraps` are for a signed number")
            }
            _ if written.except.0.iter().any(|(first, last)| first > last) => {
                Some("the ranges of `except` must rise")
            }
            _ => None,
        };
        fault.map_or(Some(()), |fault| self.report.fail(name.span(), fault))?;
        let less = written.less.as_ref().map(|name| format.find_field(name, self.report));
        let set = written.set.as_ref().map(|set| self.register_set(name, set, field));
        let mapping = Mapping {
            bias: written.bias,
            less: less.unwrap_or(Some(Field::EMPTY))?,
            except: written.except.0.clone().keep_all(),
            wraps: written.wraps,
            takes_bits: written.takes_bits,
            names: written.names.iter().map(|(name, &value)| (name.keep(), value)).keep_all(),
            set: set.map_or(Some(None), |set| set.map(Some))?,
            is_label: written.label,
            is_constant: written.constant,
            is_in_region: written.region,
            is_address: written.is_address(),
            relocation: written.relocation.as_ref().map(Keep::keep),
        };
        let mapping = (mapping != Mapping::default()).then(|| shared(mapping));
        let mut number = Number { mapping, ..written.plain() };
        // Without phrases a label may go either way whatever the sign, and listings count on that.
        if let Some(branch) = &mut number.branch {
            branch.is_forward = written.sign == Sign::Unsigned && self.schema.has_phrases();
        }
        Some(shared(number))
    }

    fn register_set(
        self,
        name: &Name,
        written: &schema::RegisterSet,
        field: Field,
    ) -> Option<RegisterSet> {
        let lacking = || self.report.fail(name.span(), "a set needs `of`, a file of registers");
        let of = written.of.as_ref().or_else(lacking)?;
        self.schema.registers.find(of, self.report)?;
        let file = *self.registers.files.get(of.get_ref())?;
        let all = Values(vec![(0, i64::from(field.width()) - 1)]);
        let ranges = written.members.as_ref().unwrap_or(&all).within(Field::new(0, 6));
        let indices = ranges.into_iter().flatten().flat_map(|(first, last)| first..=last);
        let members = indices.fold(0_u64, |all, index| all | 1 << index);
        if members.count_ones() != field.width() || members.unbounded_shr(file.count.into()) != 0 {
            let bits = field.width();
            let message =
                format!("this set has {bits} bits, so it needs as many `members` of `{of}`");
            return self.report.fail(name.span(), message);
        }
        Some(RegisterSet { file, members, has_ranges: written.ranges })
    }
}
