//! The parameters of a macro, and how the arguments of a call are told apart.
//!
//! Commas separate arguments, and so do blanks, unless they are inside parentheses or next to an
//! operator. Brackets do not group.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::HashSet;

use super::program::Program;
use super::scan;
use super::source::Input;
use crate::text::Cursor;
use crate::{Error, ErrorKind, Result, Span};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Optional,
    /// `:req`
    Required,
    /// `:vararg`, which takes the rest of the line.
    Rest,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    default: String,
    kind: Kind,
}

/// The texts of arguments, end to end.
#[derive(Debug, Default)]
pub struct Arguments {
    text: String,
    ranges: Vec<Range<usize>>,
}

impl Arguments {
    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        &self.text[self.ranges[index].clone()]
    }

    /// Makes each character an argument.
    pub fn split_characters(&mut self) {
        self.ranges.clear();
        self.ranges.extend(self.text.char_indices().map(|(at, it)| at..at + it.len_utf8()));
    }

    fn reset(&mut self, count: usize) {
        self.text.clear();
        self.ranges.clear();
        self.ranges.resize(count, 0..0);
    }
}

impl Program<'_> {
    /// Reads `a, b:req, c=1, rest:vararg`.
    pub fn parameters(&mut self, cursor: &mut Cursor<'_>) -> Result<Vec<Parameter>> {
        let (mut parameters, mut names) = (Vec::<Parameter>::new(), HashSet::new());
        while !cursor.at_end() {
            let start = cursor.position();
            let name = cursor.name().ok_or_else(|| cursor.expected("the name of a parameter"))?;
            let span = cursor.span_from(start);
            if !names.insert(name) {
                return Err(Error::new(
                    ErrorKind::Repeated,
                    span,
                    format!("`{name}` is a parameter already"),
                ));
            }
            if parameters.last().is_some_and(|last| last.kind == Kind::Rest) {
                return Err(scan::syntax(span, "no parameter can follow one that is `:vararg`"));
            }
            let kinds = [("req", Kind::Required), ("vararg", Kind::Rest)];
            let kind = match cursor.eat(b':') {
                true => scan::keyword(cursor, &kinds, "a kind of parameter")?,
                false => Kind::Optional,
            };
            let mut default = String::new();
            if cursor.eat(b'=') {
                plain_argument(cursor, &mut default)?;
            }
            parameters.push(Parameter { name: name.into(), default, kind });
            cursor.eat(b',');
        }
        Ok(parameters)
    }

    /// Reads the arguments of a call, and gives each parameter its text.
    pub fn bind_arguments(
        &mut self,
        input: &mut Input<'_>,
        parameters: &[Parameter],
        arguments: &mut Arguments,
    ) -> Result<()> {
        self.spend_expansion(parameters.len(), input.head)?;
        arguments.reset(parameters.len());
        let name = input.text(input.head);
        let wrong = |span, message: String| Error::new(ErrorKind::OperandCount, span, message);
        let cursor = &mut input.cursor;
        // There are no more positions once an argument has been given by name.
        let mut position = Some(0);
        while !cursor.at_end() {
            let start = cursor.position();
            let index = match keyword(cursor) {
                Some((keyword, span)) => {
                    position = None;
                    self.spend_expansion(parameters.len(), span)?;
                    parameters.iter().position(|it| it.name == keyword).ok_or_else(|| {
                        wrong(span, format!("`{name}` has no parameter `{keyword}`"))
                            .suggesting(keyword, parameters.iter().map(|it| &*it.name))
                    })?
                }
                None => position.filter(|&it| it < parameters.len()).ok_or_else(|| {
                    let span = Span::new(start, start + scan::rest_of_statement(cursor).len());
                    wrong(
                        span,
                        match position {
                            Some(count) => format!("too many arguments: `{name}` takes {count}"),
                            None => "this argument needs a name, as one before it has".into(),
                        },
                    )
                })?,
            };
            position = position.map(|position| position + 1);
            let from = arguments.text.len();
            match parameters[index].kind {
                Kind::Rest if !self.is_alternate_argument(cursor) => {
                    arguments.text.push_str(scan::rest_of_statement(cursor));
                }
                _ => self.argument(cursor, &mut arguments.text)?,
            }
            arguments.ranges[index] = from..arguments.text.len();
            cursor.eat(b',');
        }
        let unset = parameters.iter().zip(&mut arguments.ranges).filter(|it| Range::is_empty(it.1));
        for (parameter, range) in unset {
            if parameter.kind == Kind::Required {
                return Err(wrong(
                    input.head,
                    format!("`{name}` needs a value for `{}`", parameter.name),
                ));
            }
            self.spend_expansion(parameter.default.len(), input.head)?;
            *range = arguments.text.len()..arguments.text.len() + parameter.default.len();
            arguments.text.push_str(&parameter.default);
        }
        Ok(())
    }

    /// Reads any number of arguments, as `.irp` takes them.
    pub fn list_arguments(
        &mut self,
        cursor: &mut Cursor<'_>,
        arguments: &mut Arguments,
    ) -> Result<()> {
        arguments.reset(0);
        while !cursor.at_end() {
            let from = arguments.text.len();
            self.argument(cursor, &mut arguments.text)?;
            arguments.ranges.push(from..arguments.text.len());
            cursor.eat(b',');
        }
        Ok(())
    }

    fn is_alternate_argument(&self, cursor: &mut Cursor<'_>) -> bool {
        self.has_alternate_macros() && matches!(cursor.peek(), b'%' | b'<')
    }

    /// Reads one argument. In the alternate syntax, `%x` is a value and `<x>` is any text.
    fn argument(&mut self, cursor: &mut Cursor<'_>, text: &mut String) -> Result<()> {
        if !self.is_alternate_argument(cursor) {
            return plain_argument(cursor, text);
        }
        if cursor.eat(b'%') {
            text.push_str(itoa::Buffer::new().format(self.evaluator().integer(cursor)?.0));
            return Ok(());
        }
        let start = cursor.position();
        let mut characters =
            cursor.text()[start..].char_indices().skip(1).take_while(|it| it.1 != '\n');
        while let Some((at, character)) = characters.next() {
            match character {
                '>' => {
                    cursor.advance(at + 1);
                    return Ok(());
                }
                '!' => text.extend(characters.next().map(|(_, escaped)| escaped)),
                _ => text.push(character),
            }
        }
        Err(scan::syntax(Span::new(start, start + 1), "this `<` has no `>`"))
    }
}

/// Takes `name=` if it is next.
#[inline]
fn keyword<'t>(cursor: &mut Cursor<'t>) -> Option<(&'t str, Span)> {
    let mut ahead = *cursor;
    let name = ahead.name()?;
    let span = ahead.span_from(cursor.position());
    (ahead.eat(b'=') && ahead.byte(0) != b'=').then(|| {
        *cursor = ahead;
        (name, span)
    })
}

/// Whether `byte` is an operator that cannot also start a comment or a name.
#[inline]
fn is_plain_operator(byte: u8) -> bool {
    matches!(byte, b'+' | b'-' | b'~' | b'*' | b'=' | b'|' | b'^' | b'&' | b'!' | b'<' | b'>')
}

/// Appends one argument to `text`, without the quotes of its strings.
fn plain_argument(cursor: &mut Cursor<'_>, text: &mut String) -> Result<()> {
    let start = cursor.start();
    let (mut depth, mut is_joined) = (0_usize, true);
    loop {
        let before = cursor.position();
        if cursor.at_end() || depth == 0 && cursor.byte(0) == b',' {
            break;
        }
        let (at, rest) = (cursor.position(), cursor.rest());
        let is_operator = match rest {
            [b'/', b'*', ..] => return Err(cursor.expected("an argument")),
            [b'.', next, ..] => !Cursor::is_name_byte(*next),
            _ => rest[0] == b'/' || is_plain_operator(rest[0]),
        };
        if at > before && depth > 0 {
            text.push(' ');
        } else if at > before && !is_joined && !is_operator {
            break;
        }
        is_joined = is_operator;
        match rest[0] {
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        let quoted = scan::quoted_length(rest);
        match quoted {
            Some(length) => cursor.advance(length),
            None if Cursor::is_name_byte(rest[0]) => {
                // Names and the operators between them go in one step.
                let run = cursor.take_while(|it| Cursor::is_name_byte(it) | is_plain_operator(it));
                is_joined = match run.as_bytes() {
                    [.., before, b'.'] => is_plain_operator(*before),
                    [_, .., last] => is_plain_operator(*last),
                    _ => is_operator,
                };
            }
            None if rest[0] == b'"' => return scan::string(cursor).map(drop),
            None => cursor.advance(cursor.text().ceil_char_boundary(at + 1) - at),
        }
        let quotes = usize::from(rest[0] == b'"');
        text.push_str(&cursor.text()[at + quotes..cursor.position() - quotes]);
    }
    match depth {
        0 => Ok(()),
        _ => Err(scan::syntax(cursor.span_from(start), "this argument has a `(` with no `)`")),
    }
}
