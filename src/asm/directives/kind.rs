//! What directives do to the code around them, for tools that move it.

use alloc::borrow::Cow;

use super::{FRAME_PREFIX, KINDS};
use crate::asm::platform::Platform;
use crate::asm::scan;
use crate::object::platform::Platforms;
use crate::text::Cursor;

/// What a statement does to the code around it. A later kind can disturb more than an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DirectiveKind {
    /// Gives the source line of the instructions after it.
    Line,
    /// Says something of a symbol, the target or a frame.
    Note,
    /// A note that is a block of lines.
    Description,
    /// Steers the reading of text, and makes none.
    Control,
    /// Defines a macro.
    Definition,
    /// Starts a condition or a repetition.
    Opening,
    /// Ends one.
    Closing,
    /// Gives a symbol its value.
    Assignment,
    /// Names a place.
    Label,
    /// Goes to a section that holds code, or that may.
    Return,
    /// Goes to another section.
    Section,
    /// Pads with instructions that do nothing.
    Alignment,
    /// Makes bytes.
    Data,
    /// An instruction, or the call of a macro.
    Code,
    /// Reads other text, or no more.
    Detour,
    /// Anything else.
    Unknown,
    /// Counts bytes from some place.
    Placement,
}

impl DirectiveKind {
    /// The kind of the directive `name`, in any case.
    pub fn of(name: &str) -> Self {
        let platforms = <dyn Platform>::ALL.iter().flat_map(|platform| platform.directives());
        match KINDS.iter().chain(platforms).find(|it| it.0.eq_ignore_ascii_case(name)) {
            Some(&(_, kind)) => kind,
            None if name.starts_with(FRAME_PREFIX) => Self::Note,
            None => Self::Unknown,
        }
    }

    /// Whether it only decides which text is read.
    pub fn is_structural(self) -> bool {
        matches!(
            self,
            Self::Control | Self::Definition | Self::Opening | Self::Closing | Self::Detour
        )
    }

    /// The most disturbing kind among the statements of `text`.
    pub fn of_text(text: &str) -> Self {
        let latest = StatementSummary::all(text).map(|it| it.kind).max();
        // What is left open decides whether the code after the text is there at all.
        let is_open = latest >= Some(Self::Opening) && Self::nesting(text) != 0;
        latest.max(is_open.then_some(Self::Unknown)).unwrap_or(Self::Note)
    }

    /// How many more conditions and repetitions `text` starts than it ends.
    pub fn nesting(text: &str) -> isize {
        let step = |kind| isize::from(kind == Self::Opening) - isize::from(kind == Self::Closing);
        StatementSummary::all(text).map(|it| step(it.kind)).sum()
    }

    /// Passes over lines up to a directive that starts with `closer`.
    fn with_body(self, cursor: &mut Cursor<'_>, closer: &str) -> Self {
        let mut directives = core::iter::from_fn(|| scan::next_directive(cursor));
        let is_closed = directives.any(|(word, _)| word.to_ascii_lowercase().starts_with(closer));
        if is_closed { self } else { Self::Unknown }
    }
}

/// What can be told of a statement without assembling it.
pub struct StatementSummary<'t> {
    pub kind: DirectiveKind,
    /// The symbol that a label or an assignment defines.
    pub name: Option<Cow<'t, str>>,
    /// The text after the name. In an assignment, that is the value.
    pub rest: Cursor<'t>,
}

impl<'t> StatementSummary<'t> {
    /// Each statement of `text`.
    pub fn all(text: &'t str) -> impl Iterator<Item = Self> {
        let mut cursor = Cursor::new(text);
        core::iter::from_fn(move || {
            scan::next_statement(&mut cursor).then(|| Self::take(&mut cursor))
        })
    }

    fn take(cursor: &mut Cursor<'t>) -> Self {
        use DirectiveKind as Kind;
        let name = |cursor: &mut Cursor<'t>| scan::symbol_name(cursor).ok().map(|it| it.0);
        let (kind, name) = match name(cursor) {
            name @ Some(_) if cursor.eat(b':') => {
                return Self { kind: Kind::Label, name, rest: *cursor };
            }
            name @ Some(_) if cursor.eat(b'=') => (Kind::Assignment, name),
            Some(word) if word.starts_with('.') => match Kind::of(&word) {
                Kind::Assignment => (Kind::Assignment, name(cursor).filter(|_| cursor.eat(b','))),
                Kind::Alignment if has_pattern(cursor) => (Kind::Unknown, None),
                Kind::Definition => (Kind::Definition.with_body(cursor, ".endm"), None),
                Kind::Description => (Kind::Description.with_body(cursor, ".end_"), None),
                kind => (kind, None),
            },
            Some(_) => (Kind::Code, None),
            None => (Kind::Unknown, None),
        };
        let rest = *cursor;
        scan::skip_statement(cursor);
        Self { kind, name, rest }
    }
}

/// Whether an alignment gives bytes of its own to pad with.
fn has_pattern(cursor: &mut Cursor<'_>) -> bool {
    scan::text_before(cursor, Some(b','));
    cursor.eat(b',') && !["", "0", "0x0"].contains(&scan::text_before(cursor, Some(b',')))
}
