//! What keeps a short source from taking unbounded time or memory.

use alloc::string::String;

use crate::{Error, ErrorKind, Span};

pub const MIB: usize = 1 << 20;

/// How deep macros, repetitions and includes may nest. It bounds the stack.
pub const MAX_NESTING: usize = 200;
/// How many errors end a run, and how many other messages are kept.
pub const MAX_MESSAGES: usize = 100;
/// The size of all sources together. Their offsets have 32 bits.
pub const MAX_SOURCES: usize = 2048 * MIB;
/// The size of one expansion.
pub const MAX_TEXT: usize = 256 * MIB;
/// How many bytes directives may make that the source does not spell out.
pub const MAX_FILLED: usize = 256 * MIB;

/// The text that expansions may make: this much, and more for each byte of source.
pub const EXPANSION: usize = 128 * MIB;
pub const EXPANSION_PER_BYTE: usize = 64;
/// What a call counts as, in bytes of text, and likewise each thing that stays in memory.
pub const CALL_COST: usize = 32;
pub const KEPT_COST: usize = 64;

pub fn exceeded(span: Span, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::LimitExceeded, span, message)
}
