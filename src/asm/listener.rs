//! Tells another layer each statement that a source comes to, once macros and conditions are gone.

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
    /// Encodes the instruction that is heard next, in the assembler's stead.
    fn encode(&mut self, statement: &Statement) -> Result<(Instruction, Option<Fixup>)>;

    fn hear(&mut self, heard: Heard<'_>, place: Whereabouts);

    /// Why it cannot take any more, once that is so.
    fn refusal(&self) -> Option<String>;

    /// The files that spans refer to, once all have been read.
    fn finish(&mut self, files: Vec<SourceFile<'static>>);
}

/// A piece of a source.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Heard<'t> {
    /// With the text of the operand whose value comes later.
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

/// Where a piece is in the files, and where the next byte goes when it has been read.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Whereabouts {
    /// `None` for a gap, and for a symbol that the options set.
    pub span: Option<Span>,
    /// The outermost call of a macro that led to it.
    pub call: Option<Span>,
    pub position: Position,
    pub is_code: bool,
    pub is_loaded: bool,
}

impl Assembler {
    /// As [`Self::assemble`]. `listener` first hears of the symbols that the options set.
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
    /// Tells the listener, if there is one, of what `span` of `input` holds.
    #[inline]
    pub fn tell(&mut self, input: &Input<'_>, span: Span, heard: Heard<'_>) {
        if self.listener.is_some() {
            self.tell_at(Some(input.origin(span)), heard);
        }
    }

    #[cold]
    pub fn tell_at(&mut self, span: Option<Span>, heard: Heard<'_>) {
        let (position, call, section) = (
            self.sections.here(),
            self.sources.outermost_call(),
            &self.sections[self.sections.current],
        );
        let place = Whereabouts {
            span,
            call,
            position,
            is_code: section.is_code(),
            is_loaded: section.is_loaded(),
        };
        self.listener.iter_mut().for_each(|listener| listener.hear(heard, place));
    }

    /// Fails at the current statement if the listener can take no more.
    #[cold]
    pub fn check_listener(&self, input: &Input<'_>) -> Result<()> {
        let listener = self.listener.as_ref().filter(|_| self.flow == Flow::Continue);
        let refusal = listener.and_then(|listener| listener.refusal());
        refusal.map_or(Ok(()), |message| Err(super::limits::exceeded(input.head, message)))
    }

    /// Tells of the directive or the assignment that has just been read.
    #[inline]
    pub fn tell_directive(&mut self, input: &Input<'_>, is_assignment: bool) {
        let is_structural = || DirectiveKind::of(input.text(input.head)).is_structural();
        if self.listener.is_some() && (is_assignment || !is_structural()) {
            self.tell(input, input.statement(), Heard::Directive(input.text(input.statement())));
        }
    }
}
