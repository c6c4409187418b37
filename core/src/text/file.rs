//! Files that look like text to be read line by line, and are not.

use super::Cursor;
use crate::{Error, ErrorKind, Result, Span};

/// Fails at the first carriage return that alone separates two lines. Parsers take it for a blank,
/// so a comment before it would swallow what follows.
pub fn check_line_breaks(text: &str) -> Result<()> {
    let is_blank = |line: Option<&str>| line.is_none_or(|line| line.trim_ascii().is_empty());
    let mut returns = text.match_indices('\r').map(|(at, _)| at);
    let lone = returns.find(|&at| {
        let (before, after) = (&text[..at], &text[at + 1..]);
        !after.starts_with(['\n', '\r'])
            && !is_blank(after.split(['\n', '\r']).next())
            && !is_blank(before.rsplit('\n').next())
    });
    lone.map_or(Ok(()), |at| {
        let message = "this line ends in a carriage return alone";
        let error = Error::new(ErrorKind::Syntax, Span::new(at, at + 1), message);
        Err(error.with_help("save the file with LF or CRLF"))
    })
}

/// Whether `text` has one of the headings that `llvm-objdump -d` puts between instructions.
pub fn is_objdump_output(text: &str) -> bool {
    let mut cursor = Cursor::new(text);
    while !cursor.rest().is_empty() {
        let (start, is_comment) = (cursor.start(), cursor.at_end());
        cursor.skip_line();
        let line = text[start..cursor.position()].trim_ascii_end();
        if line.starts_with('.') && !line.starts_with(".long") && !line.contains("file format") {
            // Such text has no other directive, though the name of its file may start with a dot.
            return false;
        }
        if !is_comment && is_heading(line) {
            return true;
        }
    }
    false
}

/// `Disassembly of section .text:` or `0000000000001000 <name>:`, whose address may be missing.
fn is_heading(line: &str) -> bool {
    let Some(line) = line.strip_suffix(':') else { return false };
    let label = line.trim_start_matches(|it: char| it.is_ascii_hexdigit()).trim_ascii_start();
    line.starts_with("Disassembly of section ") || label.starts_with('<') && label.ends_with('>')
}
