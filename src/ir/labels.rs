//! How labels are written, and giving labels to what has only a distance.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hashbrown::{HashMap, HashSet};

use super::addresses::{self, Place};
use super::expression::HERE;
use super::{Function, Inst, Item, Label, Module, Origin};
use crate::object::pc_relative::takes_counter;
use crate::text::Cursor;
use crate::{Operand, Statement, Value};

/// What the names of the labels that are made here start with.
pub(super) const FRESH: &str = ".LBB";

/// Whether assembly can have `name` without quotes.
pub(super) fn is_plain(name: &str) -> bool {
    Cursor::new(name).name() == Some(name)
}

/// `name` as assembly writes it.
pub(super) fn quoted(name: &str) -> Cow<'_, str> {
    match is_plain(name) {
        true => name.into(),
        false => {
            let escaped = name.replace('\\', r"\\").replace('"', r#"\""#);
            format!("\"{}\"", escaped.replace('\n', r"\n").replace('\r', r"\r")).into()
        }
    }
}

/// The name that a symbol is, if it is nothing more.
pub(super) fn unquoted(symbol: &str) -> &str {
    symbol.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(symbol)
}

/// The operand of `statement` whose value is not known yet.
pub(super) fn symbolic_operand(statement: &Statement) -> Option<Operand> {
    statement.operands().find(|operand| matches!(operand.value, Value::Deferred(_))).copied()
}

/// The expression in `written`, the text of `operand`, without the signs and calls around it.
pub(super) fn bare_symbol(written: &str, operand: Operand) -> &str {
    let wrappers = [operand.neg, operand.abs, operand.sext, operand.literal.is_some()];
    wrappers.iter().filter(|&&it| it).fold(written.trim(), |text, _| {
        let in_bars = || text.strip_prefix('|')?.strip_suffix('|');
        let in_call = || text.split_once('(')?.1.strip_suffix(')');
        text.strip_prefix('-').or_else(in_bars).or_else(in_call).unwrap_or(text).trim()
    })
}

impl Module {
    /// What every reader does last: cuts the blocks, and gives registers their high bits.
    pub(super) fn settle(&mut self) {
        for function in &mut self.functions {
            function.split_blocks();
            function.unshadow_targets();
            function.apply_modes();
        }
    }

    /// Gives a label to each branch, and each address from the program counter, that has only a
    /// distance, if that leads to an instruction or to the end of one. Code can then move.
    ///
    /// Analyses see no edge for a distance, so the pass manager does this first.
    pub fn label_branches(&mut self) {
        self.label_distances();
    }

    /// As [`Self::label_branches`]. It gives the instructions whose targets stay unknown.
    pub(super) fn label_distances(&mut self) -> Vec<Origin> {
        let is_wanted = |inst: &Inst| {
            inst.instruction().branch_offset().is_some()
                && inst.target().is_none_or(|it| it == HERE)
                || takes_counter(inst.opcode())
        };
        if !self.instructions().any(is_wanted) {
            return Vec::new();
        }
        let (references, mut lost) = addresses::find(self);
        let mut fresh = self.fresh_labels();
        let places = references.iter().flat_map(addresses::Reference::places).collect();
        let names = self.label_places(places, &mut fresh);
        let items = self.functions.iter_mut().flat_map(Function::items_mut);
        let mut references = references.into_iter().peekable();
        for (index, inst) in items.filter_map(Item::inst_mut).enumerate() {
            if let Some(reference) = references.next_if(|it| it.instruction == index) {
                lost.extend(reference.rewrite(inst, &names).is_none().then_some(inst.origin));
            }
        }
        self.functions.iter_mut().for_each(Function::split_blocks);
        lost
    }

    /// Names that no label of it has.
    pub(super) fn fresh_labels(&self) -> impl Iterator<Item = String> + use<> {
        let labels = self.items().filter_map(Item::label);
        let taken: HashSet<_> = labels.map(|it| it.name.clone()).collect();
        (0..).map(|it| format!("{FRESH}{it}")).filter(move |name| !taken.contains(name))
    }

    /// Gives each of `places` a label, unless it has one.
    fn label_places(
        &mut self,
        places: HashSet<Place>,
        fresh: &mut impl Iterator<Item = String>,
    ) -> HashMap<Place, String> {
        // The label that is there already, unless it asks for padding.
        let name_of = |item: Option<&Item>| {
            let label = item?.label().filter(|it| it.alignment == 1);
            label.map(|it| it.name.clone())
        };
        let mut names = HashMap::new();
        let items: Vec<_> = self.items().collect();
        for &place in &places {
            let neighbour = match place {
                Place::Before(index) => {
                    index.checked_sub(1).and_then(|it| name_of(Some(items[it])))
                }
                Place::After(index) => name_of(items.get(index + 1).copied()),
            };
            names.extend(neighbour.map(|name| (place, name)));
        }
        let mut indices = 0..;
        for block in self.functions.iter_mut().flat_map(|function| &mut function.blocks) {
            let old: Vec<_> = block.items.drain(..).collect();
            for (item, index) in old.into_iter().zip(&mut indices) {
                let [before, after] = [Place::Before(index), Place::After(index)].map(|place| {
                    let is_due = places.contains(&place) && !names.contains_key(&place);
                    let name = is_due.then(|| fresh.next())??;
                    names.insert(place, name.clone());
                    Some(Item::Label(Label::new(name)))
                });
                block.items.extend(before.into_iter().chain([item]).chain(after));
            }
        }
        names
    }
}
