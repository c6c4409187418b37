//! Reports each statement of a source to another layer, after macros and conditions are expanded.

use alloc::string::String;
use alloc::vec::Vec;

use super::program::{Flow, Program};
use super::source::Input;
use super::symbols::Position;
use super::{Assembled, Assembler, DirectiveKind, Format};
use crate::diagnostics::{Diagnostics, SourceFile};
use crate::object::Object;
use crate::{Fixup, Instruction, Result, Span, Statement};

/// Follows a source as it is assembled.
pub(crate) trait Listener {
    /// Encodes an instruction in place of the assembler. Its [`Event`] follows.
    fn encode(&mut self, statement: &Statement) -> Result<(Instruction, Option<Fixup>)>;

    fn on_event(&mut self, event: Event<'_>, place: EventLocation);

    /// The reason why it can take no more input, if it has reached a limit.
    fn refusal(&self) -> Option<String>;

    /// The files that spans refer to, once all have been read.
    fn finish(&mut self, files: Vec<SourceFile<'static>>);
}

/// A piece of a source.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Event<'t> {
    /// `symbol` is the text of the operand whose value is not known yet, if there is one.
    Instruction {
        symbol: Option<&'t str>,
    },
    Label(&'t str),
    NumberedLabel(u64),
    /// A directive, with its block if it has one, or an assignment.
    Directive(&'t str),
    /// The blanks and comments before a statement, or after the last.
    Gap(&'t str),
}

/// Where an event's text is, and where in its section the next byte goes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct EventLocation {
    /// `None` for a gap, and for a symbol that the options set.
    pub span: Option<Span>,
    /// The outermost call of a macro that led to it.
    pub call: Option<Span>,
    pub position: Position,
    pub is_code: bool,
    pub is_loaded: bool,
}

impl Assembler {
    /// As [`Self::assemble`]. The symbols that the options set are reported first, as `.set` lines.
    pub(crate) fn assemble_for(
        &self,
        listener: &mut dyn Listener,
        name: &str,
        source: &str,
    ) -> Result<Assembled<Object>, Diagnostics> {
        Program::assemble(self, name, source, Format::Relocatable, Some(listener))
    }
}

impl Program<'_> {
    /// Reports the text at `span` to the listener, if there is one.
    #[inline]
    pub fn notify(&mut self, input: &Input<'_>, span: Span, event: Event<'_>) {
        if self.listener.is_some() {
            self.notify_at(Some(input.origin(span)), event);
        }
    }

    #[cold]
    pub fn notify_at(&mut self, span: Option<Span>, event: Event<'_>) {
        let (position, call, section) = (
            self.sections.here(),
            self.sources.outermost_call(),
            &self.sections[self.sections.current],
        );
        let place = EventLocation {
            span,
            call,
            position,
            is_code: section.is_code(),
            is_loaded: section.is_loaded(),
        };
        self.listener.iter_mut().for_each(|listener| listener.on_event(event, place));
    }

    /// Fails at the current statement if the listener can take no more.
    #[cold]
    pub fn check_listener(&self, input: &Input<'_>) -> Result<()> {
        let listener = self.listener.as_ref().filter(|_| self.flow == Flow::Continue);
        let refusal = listener.and_then(|listener| listener.refusal());
        refusal.map_or(Ok(()), |message| Err(super::limits::exceeded(input.head, message)))
    }

    /// Reports the directive or the assignment that has just been read.
    #[inline]
    pub fn notify_directive(&mut self, input: &Input<'_>, is_assignment: bool) {
        let is_structural = || DirectiveKind::of(input.text(input.head)).is_structural();
        if self.listener.is_some() && (is_assignment || !is_structural()) {
            self.notify(input, input.statement(), Event::Directive(input.text(input.statement())));
        }
    }
}
