//! Metadata as YAML, in both directions.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Write};

use granit_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};

use super::schema::Step;
use super::{Budget, Metadata, scalar, simple_yaml};
use crate::{Error, ErrorKind, Result, Span};

/// Values line up after keys of up to this length.
const KEY_WIDTH: usize = 16;

impl Metadata {
    /// Reads one YAML document that is a map. Keys are sorted, as LLVM sorts them.
    pub fn from_yaml(text: &str) -> Result<Self> {
        simple_yaml::document(text).map_or_else(|| Reader::new(text).document(), Ok)
    }

    /// Where the YAML `text` has the value at `path`, or else the last value on the way there.
    pub(crate) fn locate(text: &str, path: &[Step]) -> Span {
        let (mut reader, mut found) = (Reader::new(text), Span::default());
        _ = reader.follow(path, &mut found);
        found
    }

    /// A YAML document, all in ASCII, that an assembler can hold between its directives.
    pub fn to_yaml(&self) -> String {
        let mut out = String::from("---\n");
        self.print(0, &mut out).expect("a string takes any text");
        out + "...\n"
    }

    fn is_block(&self) -> bool {
        matches!(self, Self::Map(entries) if !entries.is_empty()) || !self.items().is_empty()
    }

    /// Writes whole lines, of which the first is indented already.
    fn print(&self, indent: usize, out: &mut String) -> fmt::Result {
        let margin = |index| if index == 0 { 0 } else { indent };
        match self {
            Self::List(items) if self.is_block() => {
                items.iter().enumerate().try_for_each(|(index, item)| {
                    write!(out, "{:1$}- ", "", margin(index))?;
                    item.print(indent + 2, out)
                })
            }
            Self::Map(entries) if self.is_block() => {
                entries.iter().enumerate().try_for_each(|(index, (key, value))| {
                    write!(out, "{:1$}", "", margin(index))?;
                    let start = out.len();
                    scalar::print(key, out)?;
                    let gap = KEY_WIDTH.saturating_sub(out.len() - start).max(1);
                    match value.is_block() {
                        true => write!(out, ":\n{:1$}", "", indent + 2)?,
                        false => write!(out, ":{:gap$}", "")?,
                    }
                    value.print(indent + 2, out)
                })
            }
            _ => scalar::print(self, out).and_then(|()| out.write_char('\n')),
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    anchors: BTreeMap<usize, Metadata>,
    budget: Budget,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Self {
        let parser = Parser::new_from_str(text);
        Self { text, parser, anchors: BTreeMap::new(), budget: Budget::default() }
    }

    /// Reads on to the value at `path`, and keeps the place of each step in `found`.
    fn follow(&mut self, path: &[Step], found: &mut Span) -> Result<()> {
        *found = loop {
            if let (Event::MappingStart { .. }, mark) = self.next()? {
                break self.span(mark);
            }
        };
        for &step in path {
            let (event, mark) = self.seek(step)?;
            *found = self.span(mark);
            // What lies within an alias has no place of its own.
            if matches!(event, Event::Alias { .. }) {
                break;
            }
        }
        Ok(())
    }

    /// Passes over parts of a list or a map. Gives the first event of the value that `step` leads
    /// to, and where that item or its key is.
    fn seek(&mut self, step: Step) -> Result<(Event<'a>, Marker)> {
        let mut index = 0;
        loop {
            let (event, mark) = self.next()?;
            if step == Step::Item(index) {
                return Ok((event, mark));
            }
            let passed = self.value(event, mark, 0)?;
            if let Step::Key(wanted) = step {
                let (event, value_mark) = self.next()?;
                if passed.as_str() == Some(wanted) {
                    return Ok((event, mark));
                }
                self.value(event, value_mark, 0)?;
            }
            index += 1;
        }
    }

    /// The word at `mark`.
    fn span(&self, mark: Marker) -> Span {
        let start = self.text.floor_char_boundary(mark.byte_offset().unwrap_or(0));
        let word = self.text[start..].split([' ', '\t', '\r', '\n', ':', ',']).next();
        Span::new(start, start + word.map_or(0, str::len))
    }

    fn error(&self, mark: Marker, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Syntax, self.span(mark), message)
    }

    fn next(&mut self) -> Result<(Event<'a>, Marker)> {
        match self.parser.next() {
            Some(Ok((event, span))) => Ok((event, span.start)),
            Some(Err(error)) => {
                Err(self.error(*error.marker(), format!("bad YAML: {}", error.info())))
            }
            None => Err(Error::new(ErrorKind::Truncated, Span::default(), "the YAML is cut off")),
        }
    }

    fn document(mut self) -> Result<Metadata> {
        let mut document = None;
        loop {
            match self.next()? {
                (
                    Event::StreamStart { .. }
                    | Event::DocumentStart { .. }
                    | Event::DocumentEnd { .. },
                    _,
                ) => {}
                (Event::StreamEnd { .. }, mark) => {
                    return document.ok_or_else(|| self.error(mark, "the metadata is empty"));
                }
                (_, mark) if document.is_some() => {
                    return Err(self.error(mark, "the metadata must be one YAML document"));
                }
                (event @ Event::MappingStart { .. }, mark) => {
                    document = Some(self.value(event, mark, 0)?);
                }
                (_, mark) => return Err(self.error(mark, "the metadata must be a YAML map")),
            }
        }
    }

    fn value(&mut self, event: Event<'a>, mark: Marker, depth: usize) -> Result<Metadata> {
        self.budget.spend(depth, 0).map_err(|error| error.at(self.span(mark)))?;
        let (value, anchor) = match event {
            Event::Scalar { value, style, anchor_id: anchor, tag, .. } => {
                (self.scalar(&value, style, tag.as_deref(), mark)?, anchor)
            }
            Event::SequenceStart { anchor_id: anchor, .. } => (self.list(depth + 1)?, anchor),
            Event::MappingStart { anchor_id: anchor, .. } => (self.map(depth + 1)?, anchor),
            Event::Alias { anchor_id: anchor, .. } if self.anchors.contains_key(&anchor) => {
                let copy = self.budget.copy(&self.anchors[&anchor], depth);
                return copy.map_err(|error| error.at(self.span(mark)));
            }
            _ => return Err(self.error(mark, "this alias is inside the value that it names")),
        };
        if anchor != 0 {
            let copy =
                self.budget.copy(&value, depth).map_err(|error| error.at(self.span(mark)))?;
            self.anchors.insert(anchor, copy);
        }
        Ok(value)
    }

    fn scalar(
        &self,
        text: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
        mark: Marker,
    ) -> Result<Metadata> {
        // The parser gives `~` for a value that is left out. LLVM reads that as an empty list.
        let is_blank =
            text == "~" && self.text.as_bytes().get(mark.byte_offset().unwrap_or(0)) != Some(&b'~');
        if is_blank && matches!(style, ScalarStyle::Plain { .. }) && tag.is_none() {
            return Ok(Metadata::List(Vec::new()));
        }
        // LLVM ignores the standard `!!` tags.
        let tag = tag.filter(|tag| tag.handle() == "!").map(Tag::suffix);
        scalar::parse(text, tag).ok_or_else(|| {
            self.error(mark, format!("this does not fit the tag `!{}`", tag.unwrap_or_default()))
        })
    }

    fn list(&mut self, depth: usize) -> Result<Metadata> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(Metadata::List(items)),
                (event, mark) => items.push(self.value(event, mark, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Metadata> {
        let mut entries = Vec::new();
        loop {
            let (key, mark) = match self.next()? {
                (Event::MappingEnd { .. }, _) => break,
                (event, mark) => (self.value(event, mark, depth)?, mark),
            };
            if !key.is_scalar() {
                return Err(self.error(mark, "a key must be a name or a number"));
            }
            let (event, value_mark) = self.next()?;
            entries.push((key, self.value(event, value_mark, depth)?, mark));
        }
        entries.sort_by(|a, b| a.0.order(&b.0));
        if let Some([_, (.., mark)]) = entries.windows(2).find(|it| it[0].0.order(&it[1].0).is_eq())
        {
            return Err(Error::new(ErrorKind::Repeated, self.span(*mark), "this key is repeated"));
        }
        Ok(Metadata::Map(entries.into_iter().map(|(key, value, _)| (key, value)).collect()))
    }
}

impl Budget {
    /// A copy of `value`, paid for before it is made, so that aliases cannot multiply unseen.
    fn copy(&mut self, value: &Metadata, depth: usize) -> Result<Metadata> {
        self.spend_on(value, depth).map(|()| value.clone())
    }

    fn spend_on(&mut self, value: &Metadata, depth: usize) -> Result<()> {
        self.spend(depth, value.as_str().map_or(0, str::len))?;
        let entries = if let Metadata::Map(entries) = value { &entries[..] } else { &[] };
        let mut children =
            entries.iter().flat_map(|(key, value)| [key, value]).chain(value.items());
        children.try_for_each(|child| self.spend_on(child, depth + 1))
    }
}
