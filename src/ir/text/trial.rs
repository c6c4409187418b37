//! Asks the assembler about what the text IR leaves to it: directives, labels and symbols.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Write;
use core::mem;

use crate::asm::{Assembler, DirectiveKind};
use crate::diagnostics::Severity;
use crate::ir::{Emitter, Function, Item, Module};
use crate::object::Target;
use crate::text::Line;
use crate::{Arch, Error, ErrorKind, Span};

impl Module {
    /// Assembles the module, and returns each error at the item that caused it.
    pub(super) fn assembly_faults(&self, arch: &'static Arch) -> Vec<Error> {
        let items = || self.functions.iter().flat_map(Function::items);
        let is_open = |item: &Item| match item {
            Item::Inst(inst) => inst.symbol().is_some(),
            item => matches!(item, Item::Label(_) | Item::Directive(_)),
        };
        // Definitions that describe no object files have no assembler to ask.
        let (true, Ok(target)) = (items().any(is_open), Target::new(arch)) else {
            return [].into();
        };
        let emitter = Emitter { comments: false, indent: 0, ..Emitter::new() };
        let (mut source, mut code, mut starts) = (String::new(), Line::new(), Vec::new());
        // Unless a directive may bear on it, an instruction with no symbol matters only by its size.
        let mut directives = items().filter_map(Item::directive);
        let may_skip =
            directives.all(|it| it.kind() == DirectiveKind::Assignment && !it.text.contains('\n'));
        let mut skipped = 0;
        for item in items() {
            if may_skip && !is_open(item) {
                skipped += item.inst().map_or(0, |inst| inst.instruction().len());
                starts.push(source.len());
                continue;
            }
            if skipped > 0 {
                _ = writeln!(source, ".skip {}", mem::take(&mut skipped));
            }
            starts.push(source.len());
            emitter.item(item, &mut code, &mut source);
        }
        let Err(diagnostics) = Assembler::new().target(target).assemble("", &source) else {
            return [].into();
        };
        let spans: Vec<_> = items().map(|item| item.origin().span).collect();
        let breaks: Vec<_> = memchr::memchr_iter(b'\n', source.as_bytes()).collect();
        let errors = diagnostics.iter().filter(|it| it.severity == Severity::Error);
        let errors = errors.map(|error| {
            let end = error.location.as_ref().and_then(|at| breaks.get(at.line - 1));
            let item = end.map(|end| starts.partition_point(|start| start <= end) - 1);
            let (kind, span) = (error.kind, item.map_or(Span::default(), |item| spans[item]));
            let message = format!("on its own, this will not assemble: {}", error.message);
            let fault = Error::new(kind.unwrap_or(ErrorKind::Syntax), span, message);
            error.help.iter().fold(fault, Error::with_help)
        });
        errors.collect()
    }
}
