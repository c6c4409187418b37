//! Prepares a module for passes that move code, or reports what moving would break.

use alloc::vec::Vec;

use hashbrown::HashMap;

use super::{Function, Inst, Item, Module, Origin};
use crate::Class;
use crate::asm::{DirectiveKind, StatementSummary};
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
                if follows_paths { self.side_entries() } else { Vec::new() },
                "passes follow each function by itself, and this leads out of its own",
                "keep the code that it leads to in this function, under a plain label",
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

    /// Where control may pass into another function, which does not expect work to be pending there.
    fn side_entries(&self) -> Vec<Origin> {
        // For each private label, the one function that may branch to it.
        let mut owners = HashMap::new();
        for (index, function) in self.functions.iter().enumerate() {
            let is_open = function.expects_callers();
            let body = function.items().skip_while(|item| is_open && item.inst().is_none());
            owners.extend(body.filter_map(Item::label).map(|it| ((&*it.name).into(), Some(index))));
            let texts = function.items().filter_map(Item::directive).map(|it| &*it.text);
            let hidden =
                texts.flat_map(StatementSummary::all).filter(|it| it.kind == DirectiveKind::Label);
            owners.extend(hidden.filter_map(|it| Some((it.name?, None))));
        }
        let (mut entries, mut open_ends) = (Vec::new(), HashMap::new());
        for (index, function) in self.functions.iter().enumerate() {
            let is_astray = |name: &str| owners.get(name).is_some_and(|&it| it != Some(index));
            let jumps = function.instructions().filter(|it| !it.is(Class::Call));
            entries
                .extend(jumps.filter(|it| it.target().is_some_and(is_astray)).map(|it| it.origin));
            // In the text IR, a function ends at its brace.
            let last = function.instructions().last().filter(|_| self.sources.is_assembled);
            let Some((last, address)) = last.and_then(|it| Some((it, it.origin.address?))) else {
                continue;
            };
            let is_apart =
                function.expects_callers() || self.sources.kernels.contains(&function.name);
            entries.extend(open_ends.remove(&address.section).filter(|_| !is_apart));
            // A compiler ends a function with a call or a trap that does not come back.
            if last.falls_through() && !last.is(Class::Call) && !last.is(Class::SideEffect) {
                open_ends.insert(address.section, last.origin);
            }
        }
        entries
    }
}

impl Function {
    /// Whether it can return, so that the passes allow for what a caller leaves pending.
    fn expects_callers(&self) -> bool {
        self.instructions().any(Inst::is_indirect_jump)
    }
}
