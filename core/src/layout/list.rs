//! Items in any order, of which those at their default are left out: `vmcnt(1) lgkmcnt(2)`.

use alloc::format;
use core::fmt::{self, Write};

use super::reader::Reader;
use super::template::print_pieces;
use crate::table::{ItemList, Template};
use crate::{Error, ErrorKind, Result};

impl ItemList {
    pub(super) fn written(
        &self,
        value: u64,
        default: u64,
    ) -> impl Iterator<Item = &'static Template> + use<> {
        let is_full = value == default && self.full_when_empty;
        let differences = if is_full { u64::MAX } else { value ^ default | self.required };
        self.items.iter().filter(move |item| item.owns & differences != 0)
    }

    #[inline]
    pub(super) fn shows(&self, value: u64, default: u64) -> bool {
        let shown = self.written(value, default).filter(|item| item.shows(value));
        let shown = shown.fold(0, |bits, item| bits | item.owns);
        shown != 0 && (value ^ default | self.required) & !shown == 0
    }

    pub(super) fn print(&self, value: u64, default: u64, out: &mut impl Write) -> fmt::Result {
        print_pieces(self.prefix, value, out)?;
        let mut join = "";
        for item in self.written(value, default) {
            out.write_str(join)?;
            item.print(value, out)?;
            join = self.joins[0];
        }
        print_pieces(self.suffix, value, out)
    }

    pub(super) fn parse(&self, default: u64, reader: &mut Reader<'_, '_>) -> Result<Option<u64>> {
        let mut repeated = None;
        let value = reader.whole(|reader| {
            reader.pieces(self.prefix)?;
            let (mut value, mut given) = (default, 0);
            loop {
                let start = { reader.cursor }.start();
                let mut items = self.items.iter().chain(self.other_items);
                let (item, bits) = items.find_map(|item| Some((item, reader.template(item)?)))?;
                if reader.cursor.position() <= start && given != 0 {
                    // An item with no text would be read for ever.
                    return None;
                }
                if given & item.owns != 0 && !self.last_wins {
                    repeated = repeated.or(Some(reader.cursor.span_from(start)));
                }
                given |= item.owns;
                value = value & !item.owns | bits;
                if !self.join(reader) {
                    let mut missing =
                        self.items.iter().filter(|it| it.owns & self.required & !given != 0);
                    if let Some(item) = missing.next() {
                        // It fails, and so says what is wanted.
                        return reader.template(item).and(None);
                    }
                    return reader.pieces(self.suffix).map(|_| value);
                }
            }
        });
        match repeated {
            Some(span) => {
                let item = &reader.cursor.text()[span.range()];
                let message = format!("`{item}` sets a field that is already set");
                Err(Error::new(ErrorKind::Repeated, span, message))
            }
            None => Ok(value),
        }
    }

    /// Takes what stands between two items. False if the list ends here.
    fn join(&self, reader: &mut Reader<'_, '_>) -> bool {
        let mut ahead = reader.cursor;
        let marked = self.joins.iter().map(|join| join.trim()).filter(|mark| !mark.is_empty());
        if marked.into_iter().any(|mark| ahead.eat_str(mark)) {
            reader.cursor = ahead;
            return true;
        }
        // With no mark between items, one must follow unless what does is not the list's.
        self.joins.iter().any(|join| join.trim().is_empty())
            && (reader.at_word() || self.at_item(reader))
    }

    fn at_item(&self, reader: &mut Reader<'_, '_>) -> bool {
        let mut items = self.items.iter().chain(self.other_items);
        !{ reader.cursor }.at_end()
            && items.any(|item| Reader::new(reader.cursor, reader.scope).template(item).is_some())
    }
}
