//! Immediates and records: named fields over bits, in several styles.
#![allow(dead_code)]

use core::fmt::{self, Write};

use crate::Result;
use crate::expr::Scope;
use crate::table::Layout;
use crate::text::Cursor;

impl Layout {
    /// Reads the structured text of any style. `None`, with the cursor unmoved, if none starts here.
    pub(crate) fn parse_structured(
        &self,
        _: &mut Cursor<'_>,
        _: &mut dyn Scope,
    ) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Writes `value` as it stands in assembly.
    pub(crate) fn print_asm(&self, value: u64, out: &mut impl Write) -> fmt::Result {
        write!(out, "{value:#x}")
    }
}
