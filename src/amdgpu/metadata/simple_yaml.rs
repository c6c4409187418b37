//! Reads the small part of YAML that compilers write, several times as fast as a whole parser.
//!
//! It knows blocks, brackets that close on their line, and scalars on one line with no escapes. At
//! anything else, and at any fault, it gives up, and the whole parser reads the text again.

use alloc::vec::Vec;

use super::{Budget, Metadata, scalar};
use crate::text::Cursor;

/// YAML limits the length of a key, to 1024.
const MAX_KEY: usize = 1000;

pub fn document(text: &str) -> Option<Metadata> {
    let mut reader = Reader { cursor: Cursor::new(text), indent: None, budget: Budget::default() };
    reader.skip_blank_lines();
    if reader.eat_marker("---") {
        reader.next_line()?;
    }
    let document = reader.block(reader.indent?, 0)?;
    if reader.eat_marker("...") {
        reader.next_line()?;
    }
    (reader.indent.is_none() && matches!(document, Metadata::Map(_))).then_some(document)
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    /// That of the current line, or `None` at the end of the text.
    indent: Option<usize>,
    budget: Budget,
}

impl<'a> Reader<'a> {
    fn skip_spaces(&mut self) -> usize {
        let count = self.cursor.rest().iter().take_while(|&&byte| byte == b' ').count();
        self.cursor.advance(count);
        count
    }

    /// Takes `mark` and the spaces after it.
    fn eat(&mut self, mark: u8) -> bool {
        let is_next = self.cursor.byte(0) == mark;
        if is_next {
            self.cursor.advance(1);
            self.skip_spaces();
        }
        is_next
    }

    /// Whether `mark` is next, with a space or the end of the line after it.
    fn is_at(&self, mark: &str) -> bool {
        self.cursor.rest().starts_with(mark.as_bytes())
            && matches!(self.cursor.byte(mark.len()), b' ' | b'\n')
    }

    fn eat_marker(&mut self, marker: &str) -> bool {
        self.indent == Some(0) && self.is_at(marker) && self.cursor.eat_str(marker)
    }

    fn skip_blank_lines(&mut self) {
        self.indent = loop {
            let indent = self.skip_spaces();
            match self.cursor.rest() {
                [] => break None,
                [b'\n', ..] => self.cursor.advance(1),
                _ => break Some(indent),
            }
        };
    }

    /// Goes on to the next line that has text, if this one has no more.
    fn next_line(&mut self) -> Option<()> {
        self.skip_spaces();
        (self.cursor.byte(0) == b'\n').then(|| self.skip_blank_lines())
    }

    /// Reads a value that starts in `column`, and all the lines that belong to it.
    fn block(&mut self, column: usize, depth: usize) -> Option<Metadata> {
        if self.is_at("-") {
            return self.list(column, depth);
        }
        let start = self.cursor.position();
        let first = self.inline(depth)?;
        match self.is_at(":") {
            true => self.map((first, start), column, depth),
            false => self.next_line().map(|()| first),
        }
    }

    fn list(&mut self, column: usize, depth: usize) -> Option<Metadata> {
        self.budget.spend(depth, 0).ok()?;
        let mut items = Vec::new();
        while items.is_empty() || self.indent == Some(column) && self.is_at("-") {
            self.cursor.advance(1);
            let inner = column + 1 + self.skip_spaces();
            items.push(self.block(inner, depth + 1)?);
        }
        Some(Metadata::List(items))
    }

    /// Goes on after the first key, which comes with the offset of its start.
    fn map(&mut self, first: (Metadata, usize), column: usize, depth: usize) -> Option<Metadata> {
        self.budget.spend(depth, 0).ok()?;
        let (mut entries, (mut key, mut start)) = (Vec::new(), first);
        loop {
            self.colon(start)?;
            let value = if self.next_line().is_none() {
                self.inline(depth + 1).filter(|_| self.next_line().is_some())?
            } else {
                let is_inside = |&it: &usize| it > column || it == column && self.is_at("-");
                self.block(self.indent.filter(is_inside)?, depth + 1)?
            };
            entries.push((key, value));
            if self.indent != Some(column) || column == 0 && self.is_at("...") {
                return sorted(entries);
            }
            start = self.cursor.position();
            key = self.inline(depth + 1)?;
        }
    }

    /// Takes the colon after a key that began at `start`.
    fn colon(&mut self, start: usize) -> Option<()> {
        (self.cursor.position() - start < MAX_KEY && self.is_at(":") && self.eat(b':'))
            .then_some(())
    }

    /// Reads a value that ends on this line, and the spaces after it.
    fn inline(&mut self, depth: usize) -> Option<Metadata> {
        self.budget.spend(depth, 0).ok()?;
        if self.eat(b'[') {
            return self.bracketed(b']', |this| this.inline(depth + 1)).map(Metadata::List);
        }
        if self.eat(b'{') {
            return sorted(self.bracketed(b'}', |this| {
                let (start, key) = (this.cursor.position(), this.inline(depth + 1)?);
                this.colon(start)?;
                Some((key, this.inline(depth + 1)?))
            })?);
        }
        let tag = (self.is_at("!str") && self.cursor.eat_str("!str ")).then_some("str");
        let text = self.scalar()?;
        self.skip_spaces();
        scalar::parse(text, tag)
    }

    fn bracketed<T>(
        &mut self,
        closer: u8,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            if !items.is_empty() && !self.eat(b',') {
                return None;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn scalar(&mut self) -> Option<&'a str> {
        let (start, cursor) = (self.cursor.position(), &mut self.cursor);
        match cursor.bytes::<2>() {
            [quote @ (b'"' | b'\''), ..] => {
                cursor.advance(1);
                let text = cursor.take_while(|it| matches!(it, b' '..=b'~') && it != quote);
                let is_closed = cursor.byte(0) == quote;
                cursor.advance(1);
                return (is_closed && !text.contains('\\')).then_some(text);
            }
            // At the start of a line, this would end the document.
            [b'.', b'.'] => return None,
            [b'-', b'0'..=b'9'] => cursor.advance(1),
            [first, _] if Cursor::is_name_byte(first) => {}
            _ => return None,
        }
        cursor.take_while(|it| Cursor::is_name_byte(it) || matches!(it, b' ' | b'-' | b'*'));
        Some(cursor.text()[start..cursor.position()].trim_ascii_end())
    }
}

fn sorted(mut entries: Vec<(Metadata, Metadata)>) -> Option<Metadata> {
    entries.sort_unstable_by(|a, b| a.0.order(&b.0));
    let are_distinct = entries.windows(2).all(|it| it[0].0.order(&it[1].0).is_ne());
    (are_distinct && entries.iter().all(|it| it.0.is_scalar())).then_some(Metadata::Map(entries))
}
