//! The body of a macro, cut up once so that each call only copies pieces.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashMap;

use super::source::{Anchor, Input};
use crate::text::Cursor;

/// What each piece counts as, in bytes of text, besides its own.
const PIECE_COST: usize = 1;

/// A text that is no file, and where its parts came from.
#[derive(Debug, Default)]
pub struct Expansion {
    text: String,
    anchors: Vec<Anchor>,
}

impl Expansion {
    pub fn copy_of(input: &Input<'_>, range: Range<usize>) -> Self {
        let first = Anchor { at: 0, origin: input.origin_of(range.start) as u32 };
        let moved = |anchor: Anchor| Anchor { at: anchor.at - range.start as u32, ..anchor };
        let anchors = [first].into_iter().chain(input.anchors_in(range.clone()).map(moved));
        Self { anchors: anchors.collect(), text: input.cursor.text()[range].into() }
    }

    pub fn input(&self) -> Input<'_> {
        Input::new(&self.text, &self.anchors)
    }
}

/// The values of `\@`, where it has one, and of `\+`.
#[derive(Debug, Clone, Copy)]
pub struct Counters {
    pub all: Option<u64>,
    pub own: u64,
}

#[derive(Debug, Clone)]
enum Piece {
    /// A range of [`Template::text`].
    Text(Range<u32>),
    Argument(u32),
    /// `\@`
    AllCalls,
    /// `\+`
    OwnCalls,
}

#[derive(Debug, Default)]
pub struct Template {
    text: String,
    /// Each with its origin.
    pieces: Vec<(Piece, u32)>,
    /// Whether the same arguments can give another text.
    pub has_counter: bool,
}

impl Template {
    /// Cuts up what is left of `body`. In the alternate syntax, a parameter needs no backslash.
    pub fn new<'a>(
        body: &Input<'_>,
        parameters: impl IntoIterator<Item = &'a str>,
        is_alternate: bool,
    ) -> Self {
        let parameters: HashMap<_, _> = parameters.into_iter().zip(0..).collect();
        let mut template = Self::default();
        let mut cursor = body.cursor;
        let mut copied = cursor.position();
        let starts_piece = |&byte: &u8| byte == b'\\' || is_alternate && Cursor::is_name_byte(byte);
        while let Some(skipped) = cursor.rest().iter().position(starts_piece) {
            cursor.advance(skipped);
            let start = cursor.position();
            let (piece, length) = match cursor.rest() {
                [b'\\', b'@', ..] => (Some(Piece::AllCalls), 2),
                [b'\\', b'+', ..] => (Some(Piece::OwnCalls), 2),
                [b'\\', b'(', b')', ..] => (None, 3),
                rest => {
                    cursor.advance(usize::from(rest[0] == b'\\'));
                    let name = cursor.take_while(Cursor::is_name_byte);
                    let Some(&index) = parameters.get(name) else { continue };
                    (
                        Some(Piece::Argument(index)),
                        usize::from(is_alternate && cursor.byte(0) == b'&'),
                    )
                }
            };
            cursor.advance(length);
            template.has_counter |= matches!(piece, Some(Piece::AllCalls | Piece::OwnCalls));
            template.push_text(body, copied..start);
            template.pieces.extend(piece.map(|piece| (piece, body.origin_of(start) as u32)));
            copied = cursor.position();
        }
        template.push_text(body, copied..cursor.text().len());
        template
    }

    /// A body that comes from an expansion has several origins, and each needs a piece.
    fn push_text(&mut self, body: &Input<'_>, range: Range<usize>) {
        let mut start = range.start;
        for end in body.anchors_in(range.clone()).map(|it| it.at as usize).chain([range.end]) {
            let from = self.text.len() as u32;
            self.text.push_str(&body.cursor.text()[start..end]);
            let origin = body.origin_of(start) as u32;
            self.pieces.push((Piece::Text(from..self.text.len() as u32), origin));
            start = end;
        }
    }

    /// About the size of an expansion, before it is made.
    pub fn cost<'a>(&self, argument: impl Fn(usize) -> &'a str) -> usize {
        self.pieces.iter().fold(self.text.len(), |cost, (piece, _)| {
            cost.saturating_add(match *piece {
                Piece::Text(_) => PIECE_COST,
                Piece::Argument(index) => PIECE_COST + argument(index as usize).len(),
                Piece::AllCalls | Piece::OwnCalls => size_of::<u64>(),
            })
        })
    }

    pub fn expand<'a>(
        &self,
        argument: impl Fn(usize) -> &'a str,
        counters: Counters,
        into: &mut Expansion,
    ) {
        let Expansion { text, anchors } = into;
        text.clear();
        anchors.clear();
        let mut number = itoa::Buffer::new();
        for (piece, origin) in &self.pieces {
            anchors.push(Anchor { at: text.len() as u32, origin: *origin });
            text.push_str(match piece {
                Piece::Text(range) => &self.text[range.start as usize..range.end as usize],
                Piece::Argument(index) => argument(*index as usize),
                Piece::AllCalls => counters.all.map_or("\\@", |calls| number.format(calls)),
                Piece::OwnCalls => number.format(counters.own),
            });
        }
    }
}
