//! The string literals of `asm!` as lines of text and holes.

use proc_macro2::{Ident, Span};
use syn::LitStr;

pub struct Template {
    pub lines: Vec<Line>,
    /// Each name once, with the place of the literal that has it first.
    pub holes: Vec<Ident>,
}

pub struct Line {
    /// As it is written.
    pub text: String,
    pub pieces: Vec<Piece>,
    /// That of its literal.
    pub span: Span,
}

pub enum Piece {
    Text(String),
    /// By its index among the holes.
    Hole(usize),
}

impl Template {
    pub fn parse(literals: &[LitStr]) -> syn::Result<Self> {
        let mut template = Self { lines: Vec::new(), holes: Vec::new() };
        for literal in literals {
            for text in literal.value().lines().map(str::trim).filter(|it| !it.is_empty()) {
                template.add_line(text, literal.span())?;
            }
        }
        Ok(template)
    }

    fn add_line(&mut self, text: &str, span: Span) -> syn::Result<()> {
        let (mut pieces, mut rest) = (Vec::new(), text);
        while let Some(at) = rest.find(['{', '}']) {
            let (brace, after) = rest[at..].split_at(1);
            if let Some(after) = after.strip_prefix(brace) {
                pieces.push(Piece::Text(rest[..=at].into()));
                rest = after;
                continue;
            }
            let hole = after.split_once('}').filter(|_| brace == "{");
            let hole =
                hole.and_then(|(name, after)| Some((syn::parse_str::<Ident>(name).ok()?, after)));
            let (mut name, after) = hole.ok_or_else(|| {
                let advice = "a value is `{name}`, and a brace is `{{` or `}}`";
                syn::Error::new(span, format!("`{text}`: {advice}"))
            })?;
            name.set_span(span);
            let index = self.holes.iter().position(|it| *it == name).unwrap_or(self.holes.len());
            self.holes.extend((index == self.holes.len()).then_some(name));
            pieces.extend([Piece::Text(rest[..at].into()), Piece::Hole(index)]);
            rest = after;
        }
        pieces.push(Piece::Text(rest.into()));
        self.lines.push(Line { text: text.into(), pieces, span });
        Ok(())
    }

    /// The string for `format_args!`, whose arguments have the places that `place_of` gives.
    pub fn format(&self, place_of: impl Fn(&Ident) -> usize) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.replace('{', "{{").replace('}', "}}"),
            Piece::Hole(hole) => format!("{{{}}}", place_of(&self.holes[*hole])),
        };
        let lines = self.lines.iter().map(|line| String::from_iter(line.pieces.iter().map(piece)));
        Vec::from_iter(lines).join("\n")
    }
}
