//! A value and flags joined by `|`: `VERSION_12|WAVE32_BIT`.

use core::cell::Cell;
use core::fmt::{self, Write};

use super::Layout;
use super::reader::{Constants, Reader};
use crate::Result;
use crate::expr;
use crate::table::Union;

impl Union {
    pub(super) fn constants(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.base.names.into_iter().chain([self.flags]).flat_map(|names| names.entries())
    }

    pub(super) fn shows(&self, value: u64) -> bool {
        let known = self.flags.values.values().fold(self.base.bits.mask() as u64, |a, b| a | b);
        value & !known == 0
    }

    pub(super) fn print(&self, value: u64, out: &mut impl Write) -> fmt::Result {
        let flags = || self.flags.entries().filter(|(_, flag)| value & flag != 0);
        flags().skip(1).try_for_each(|_| out.write_char('('))?;
        self.base.print(value, out)?;
        flags().enumerate().try_for_each(|(index, (name, _))| {
            out.write_str(if index == 0 { "|" } else { ")|" })?;
            out.write_str(name)
        })
    }

    /// An expression that uses none of the constants is left to the caller.
    pub(super) fn parse(
        &self,
        layout: &Layout,
        reader: &mut Reader<'_, '_>,
    ) -> Result<Option<u64>> {
        let used = Cell::new(false);
        let own = |name: &str| {
            let value = self.flags.value(name).or_else(|| self.base.names?.value(name))?;
            used.set(true);
            Some(value.cast_signed())
        };
        let mut cursor = reader.cursor;
        let start = cursor.start();
        let scope = &mut Constants { own: &own, outer: reader.scope };
        let number = expr::parse_constant(&mut cursor, scope);
        if !used.get() {
            return Ok(None);
        }
        reader.cursor = cursor;
        layout.fit(number?, cursor.span_from(start)).map(Some)
    }
}
