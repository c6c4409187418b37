//! Splits a template into fixed text and values.

use isaform_core::Value;
use isaform_core::expr::Part;
use isaform_core::inst::phrase::is_in_word;
use isaform_core::table::{
    Constant, Dialect, Fixed, Isa, MAX_HOLES, OperandSlot, Piece, Presence, Separator, Shape, Sorts,
};
use isaform_core::text::{Cursor, Number};

use crate::isa::schema::Signature;
use crate::keep::{Keep, shared};
use crate::report::Name;

/// A signature's `syntax` or `line`, with its arguments in place.
#[derive(Clone)]
pub struct Template {
    pub text: Name,
    pub follows_mnemonic: bool,
    pub is_printed: bool,
}

impl Template {
    /// `call` is the row's `signature`: a name and its arguments.
    pub fn all_of(signature: &Signature, call: &Name) -> Vec<Self> {
        let arguments: Vec<_> = call.get_ref().split_whitespace().skip(1).collect();
        let filled = |text: &String| {
            let numbered =
                (1..=9).zip(arguments.iter().chain(arguments.last().into_iter().cycle()));
            numbered.fold(text.clone(), |text, (number, word)| {
                text.replace(&format!("${number}"), word)
            })
        };
        let mut all = Vec::new();
        for (texts, follows_mnemonic) in [(&signature.line, false), (&signature.syntax, true)] {
            let Some(texts) = texts else { continue };
            let own =
                texts.get_ref().as_slice().iter().map(|text| Name::new(texts.span(), filled(text)));
            all.extend(own.map(|text| Self { text, follows_mnemonic, is_printed: true }));
        }
        all
    }

    /// Those of a signature that gives none: its operands with commas, and the same without those
    /// that may be left out.
    pub fn usual(shape: &Shape, row: &Name) -> Vec<Self> {
        let with = |is_there: &dyn Fn(&OperandSlot) -> bool| {
            let (mut text, mut follows) = (String::new(), false);
            for slot in shape.slots {
                let (lead, name) = (if text.is_empty() { "" } else { ", " }, slot.name);
                text += &match slot.separator {
                    _ if !is_there(slot) => String::new(),
                    Separator::Parentheses if follows => format!("({{{name}}})"),
                    Separator::Parentheses => format!("{lead}({{{name}}})"),
                    Separator::Space => format!("{}{{{name}}}", lead.trim_start_matches(',')),
                    _ => format!("{lead}{{{name}}}"),
                };
                follows = is_there(slot);
            }
            text
        };
        let printed = [with(&|it| !it.is_optional()), with(&|_| true)];
        let texts = printed.iter().cloned().chain([with(&OperandSlot::is_required)]);
        let template = |text: String| Self {
            text: row.with(&text),
            follows_mnemonic: true,
            is_printed: printed.contains(&text),
        };
        indexmap::IndexSet::<_>::from_iter(texts).into_iter().map(template).collect()
    }
}

/// Whether a template may leave `slot` out.
pub fn may_be_left_out(slot: &OperandSlot) -> bool {
    slot.presence != Presence::Required || slot.field.is_empty() && !slot.is_selected()
}

/// What a template has in a hole.
#[derive(Clone)]
pub enum Filler {
    Named { name: String, part: Option<&'static Part> },
    Constant(&'static Constant),
}

/// A template in pieces.
#[derive(Default)]
pub struct Split {
    pub pieces: Vec<Piece>,
    pub fillers: Vec<Filler>,
    /// Its words and marks in lower case, with [`HOLE`] for each value. This tells phrases apart.
    pub tokens: Vec<String>,
}

pub const HOLE: &str = "{}";

impl Split {
    /// The error is a message.
    pub fn of(text: &str, isa: &Isa, dialect: &Dialect) -> Result<Self, String> {
        let marks = dialect
            .comments
            .iter()
            .copied()
            .chain(dialect.separator)
            .chain([";", "//", "/*", "\""]);
        if let Some(mark) = { marks }.find(|&mark| text.contains(mark)) {
            return Err(format!("`{mark}` cannot be in an instruction of this dialect"));
        }
        if !text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
            return Err("a template is made of ASCII characters and spaces".into());
        }
        let (mut split, mut cursor, mut fixed) =
            (Self::default(), Cursor::new(text.trim()), String::new());
        loop {
            fixed += cursor.take_while(|byte| byte == b' ');
            let Some(&first) = cursor.rest().first() else { break };
            if let Some(filler) = split.filler(&mut cursor, isa, dialect)? {
                split.add_hole(&std::mem::take(&mut fixed), filler);
                continue;
            }
            let token = match cursor.take_while(is_in_word) {
                "" => {
                    let is_doubled = b"{}".contains(&first) && cursor.byte(1) == first;
                    cursor.advance(1 + usize::from(is_doubled));
                    char::from(first).to_string()
                }
                word => word.into(),
            };
            fixed += &token;
            split.tokens.push(token.to_ascii_lowercase());
        }
        split.add_text(&fixed);
        if split.fillers.len() > MAX_HOLES {
            return Err(format!("a template has at most {MAX_HOLES} values"));
        }
        Ok(split)
    }

    /// Takes a value, if one is next.
    fn filler(
        &self,
        cursor: &mut Cursor<'_>,
        isa: &Isa,
        dialect: &Dialect,
    ) -> Result<Option<Filler>, String> {
        let (start, mut ahead) = (cursor.position(), *cursor);
        let opens = |text: &[u8]| text.starts_with(b"{") && !text.starts_with(b"{{");
        let mut parts = dialect.expressions.parts.iter().copied();
        let part =
            parts.find(|it| ahead.rest().strip_prefix(it.text[0].as_bytes()).is_some_and(opens));
        let [before, after] = part.map_or([""; 2], |part| part.text);
        ahead.advance(before.len());
        if opens(ahead.rest()) {
            ahead.advance(1);
            let name = ahead.take_while(Cursor::is_name_byte).to_owned();
            if name.is_empty() || !ahead.eat(b'}') || !after.is_empty() && !ahead.eat_str(after) {
                return Err("write a value as `{name}`, and a brace itself twice".into());
            }
            *cursor = ahead;
            return Ok(Some(Filler::Named { name, part }));
        }
        let follows_value = self.tokens.last().is_some_and(|token| token == HOLE);
        let is_negative = !follows_value && ahead.byte(0) == b'-' && ahead.byte(1).is_ascii_digit();
        ahead.advance(is_negative.into());
        let value = if ahead.byte(0).is_ascii_digit() {
            let Ok(Number::Integer(size)) = ahead.number() else { return Ok(None) };
            let value = size.cast_signed();
            Fixed::Integer { value: if is_negative { value.wrapping_neg() } else { value } }
        } else {
            match Value::parse_name(isa, &mut ahead, false) {
                // A mnemonic may be spelt like a word, or like a register that no operator follows.
                _ if self.tokens.is_empty() && !{ ahead }.peek().is_ascii_punctuation() => {
                    return Ok(None);
                }
                Some(Value::Register(register))
                    if !self.tokens.is_empty() || { ahead }.peek() != b'{' =>
                {
                    Fixed::Register { register }
                }
                Some(Value::Word(word)) if !self.tokens.is_empty() => Fixed::Word { word },
                _ => return Ok(None),
            }
        };
        *cursor = ahead;
        let text = cursor.text()[start..cursor.position()].keep();
        Ok(Some(Filler::Constant(shared(Constant { text, value }))))
    }

    /// `before` is the fixed text since the last hole.
    fn add_hole(&mut self, before: &str, filler: Filler) {
        let plus = before.trim_end().strip_suffix('+').map_or(before.len(), str::len);
        self.add_text(&before[..plus]);
        self.pieces.push(Piece::Hole { takes: Sorts::default(), plus: before[plus..].keep() });
        self.fillers.push(filler);
        self.tokens.push(HOLE.into());
    }

    fn add_text(&mut self, text: &str) {
        self.pieces.extend((!text.is_empty()).then(|| Piece::Text { text: text.keep() }));
    }

    /// The word that it starts with.
    pub fn head(&self) -> Option<&str> {
        self.tokens.first().map(String::as_str).filter(|token| token.bytes().all(is_in_word))
    }
}
