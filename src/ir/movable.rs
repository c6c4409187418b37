//! Makes a module one whose code can move, or says what in it would go astray.

use alloc::vec::Vec;

use hashbrown::HashMap;

use super::{Inst, Item, Module, Origin};
use crate::Class;
use crate::asm::{DirectiveKind, Synopsis};
use crate::diagnostics::{Diagnostic, Diagnostics, Severity};

/// The most errors that are shown.
const MAX_ERRORS: usize = 100;

impl Module {
    /// Writes each distance in labels. With `follows_paths`, each function must also be entered
    /// only where an analysis of it starts.
    pub(super) fn make_movable(&mut self, follows_paths: bool) -> Result<(), Diagnostics> {
        let distances = self.label_distances();
        if self.sources.is_partial {
            return Ok(());
        }
        let items = self.functions.iter().flat_map(|it| it.items().zip(it.directives_in_code()));
        let placements = items.filter(|it| matches!(it.1, Some((DirectiveKind::Placement, _))));
        let faults: [(Vec<_>, _, _); _] = [
            (
                distances,
                "passes move code, and cannot tell where this distance leads",
                "branch to a label, and add to the program counter a difference of labels",
            ),
            (
                placements.map(|it| it.0.origin()).collect(),
                "passes move code, and this counts on where it lies",
                "align with `.p2align`, and write a symbol as the instruction's operand",
            ),
            (
                if follows_paths { self.side_entries().collect() } else { Vec::new() },
                "passes follow each function by itself, and this leads into code that they do not",
                "give the target a plain label in this function",
            ),
        ];
        let errors = faults.into_iter().flat_map(|(origins, message, help)| {
            let error = Diagnostic::new(Severity::Error, message).with_help(help);
            origins.into_iter().map(move |origin| (origin, error.clone()))
        });
        let errors = errors.take(MAX_ERRORS).map(|(origin, error)| self.place(origin, error));
        let errors: Diagnostics = errors.collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// The branches into the middle of another function, or to a label that a directive hides.
    fn side_entries(&self) -> impl Iterator<Item = Origin> {
        // For each such label, the one function that may branch to it.
        let mut owners = HashMap::new();
        for (index, function) in self.functions.iter().enumerate() {
            let body = function.items().skip_while(|item| item.inst().is_none());
            owners.extend(body.filter_map(Item::label).map(|it| ((&*it.name).into(), Some(index))));
            let texts = function.items().filter_map(Item::directive).map(|it| &*it.text);
            let hidden = texts.flat_map(Synopsis::all);
            let hidden = hidden.filter(|it| it.kind == DirectiveKind::Label);
            owners.extend(hidden.filter_map(|it| Some((it.name?, None))));
        }
        let functions = self.functions.iter().enumerate();
        let all =
            functions.flat_map(|(index, it)| it.instructions().map(move |inst| (index, inst)));
        let is_astray = move |&(index, inst): &(usize, &Inst)| {
            let owner = inst.target().and_then(|name| owners.get(name));
            !inst.is(Class::Call) && owner.is_some_and(|&owner| owner != Some(index))
        };
        all.filter(is_astray).map(|(_, inst)| inst.origin)
    }
}
