//! What keeps a short source from taking unbounded time or memory.

use alloc::format;
use alloc::string::String;

use super::program::Program;
use crate::{Error, ErrorKind, Result, Span};

const MIB: usize = 1 << 20;

/// How deep macros, repetitions and includes may nest. It bounds the stack.
pub const MAX_NESTING: usize = 200;
/// How many errors end a run, and how many other messages are kept.
pub const MAX_MESSAGES: usize = 100;
/// The size of all sources together. Their offsets have 32 bits.
pub const MAX_SOURCES: usize = 2048 * MIB;
/// The size of one expansion.
pub const MAX_TEXT: usize = 256 * MIB;
/// How many bytes directives may make that the source does not spell out.
const MAX_FILLED: usize = 256 * MIB;

/// The text that expansions may make: this much, and more for each byte of source.
const EXPANSION: usize = 128 * MIB;
const EXPANSION_PER_BYTE: usize = 64;
/// What a call counts as, in bytes of text, and likewise each thing that stays in memory.
pub const CALL_COST: usize = 32;
const KEPT_COST: usize = 64;

/// How much of each limit is used up.
#[derive(Debug, Default)]
pub struct Spent {
    expanded: usize,
    filled: usize,
}

pub fn exceeded(span: Span, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::LimitExceeded, span, message)
}

impl Program<'_> {
    /// Accounts for `bytes` of text that are about to be read without being new source.
    pub fn spend_expansion(&mut self, bytes: usize, span: Span) -> Result<()> {
        self.spent.expanded = self.spent.expanded.saturating_add(bytes);
        let kept = self.symbols.len() + self.terms.len() + self.fixups.len();
        let kept = kept + 4 * (self.object.sections.len() + self.macros.len());
        let for_sources = self.sources.size().saturating_mul(EXPANSION_PER_BYTE);
        let limit = self.options.max_expansion.unwrap_or(for_sources.saturating_add(EXPANSION));
        if self.spent.expanded.saturating_add(kept * KEPT_COST) <= limit {
            return Ok(());
        }
        let message = format!("the source expands to more than {} MiB", limit / MIB);
        Err(exceeded(span, message).with_help("if that is meant, raise `--max-expansion`"))
    }

    /// Accounts for padding or repeated data, and gives its size as one that can be allocated.
    pub fn spend_filling(&mut self, bytes: u64, span: Span) -> Result<usize> {
        let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
        self.spent.filled = self.spent.filled.saturating_add(bytes);
        if self.spent.filled <= MAX_FILLED {
            return Ok(bytes);
        }
        let limit = MAX_FILLED / MIB;
        Err(exceeded(span, format!("filling and alignment make more than {limit} MiB")))
    }
}
