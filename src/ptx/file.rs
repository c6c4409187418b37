//! Finds the statements of a whole file.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Write;

use super::statement::rule_for;
use super::{Statement, in_word, skip_space};
use crate::Error;
use crate::text::Cursor;

/// Parses each statement that the definitions describe, and prints it again from its values.
///
/// All else is copied: other statements, guards, comments and the space between operands. Fails
/// with the first error of each bad statement.
pub fn reprint(source: &str) -> Result<String, Vec<Error>> {
    let (mut out, mut errors) = (String::with_capacity(source.len()), Vec::new());
    let mut copied = 0;
    let cursor = &mut Cursor::new(source);
    while skip_to_word(cursor) {
        let mut ahead = *cursor;
        let word = ahead.take_while(in_word);
        if ahead.peek() == b':' && ahead.byte(1) != b':' {
            ahead.advance(1);
            *cursor = ahead;
            continue;
        }
        // Without modifiers or operands it is a name that a long call has put on a line of its own.
        let is_statement = word.contains('.') || in_word(ahead.peek()) || ahead.peek() == b'[';
        if let Some(rule) = rule_for(word).filter(|_| is_statement) {
            let mut end = *cursor;
            let parsed = Statement::read(rule, &mut end, &mut |span, value| {
                _ = write!(out, "{}{value}", &source[copied.min(span.start())..span.start()]);
                copied = span.end();
            });
            match parsed {
                Ok(_) => {
                    *cursor = end;
                    continue;
                }
                Err(error) => errors.push(error),
            }
        }
        skip_statement(cursor);
    }
    out.push_str(&source[copied..]);
    if errors.is_empty() { Ok(out) } else { Err(errors) }
}

/// Moves past the braces of blocks and past a guard. False at the end of the text.
fn skip_to_word(cursor: &mut Cursor<'_>) -> bool {
    loop {
        match skip_space(cursor) {
            _ if cursor.rest().is_empty() => return false,
            b'{' | b'}' | b';' => cursor.advance(1),
            b'@' => {
                cursor.advance(1);
                cursor.eat(b'!');
                cursor.peek();
                cursor.take_while(in_word);
            }
            _ => return true,
        }
    }
}

/// Moves past `;`, a line break, or the `{` that follows a list of parameters.
fn skip_statement(cursor: &mut Cursor<'_>) {
    let mut previous = 0;
    loop {
        let byte = cursor.peek();
        match byte {
            b'\n' | b';' => return,
            b'{' if previous == b')' => return,
            b'/' if cursor.byte(1) == b'/' => return,
            // The cursor has skipped any comment that is closed, so this one runs to the end.
            b'/' if cursor.byte(1) == b'*' => return cursor.advance(cursor.rest().len()),
            b'"' => {
                cursor.advance(1);
                cursor.take_while(|byte| !matches!(byte, b'"' | b'\n'));
                cursor.eat(b'"');
            }
            _ => cursor.advance(1),
        }
        previous = byte;
    }
}
