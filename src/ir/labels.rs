//! Labels in symbolic operands, and giving one to each branch that has only a distance.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use hashbrown::{HashMap, HashSet};

use super::{Address, Function, Inst, Item, Label, Module};
use crate::text::Cursor;
use crate::{Operand, Statement, Value};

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

/// The names in an expression, less those that are subtracted, which it only counts from.
pub(super) fn mentioned(symbol: &str) -> impl Iterator<Item = &str> {
    let is_name = |it: char| it.is_ascii() && Cursor::is_name_byte(it as u8);
    symbol
        .split_inclusive(move |it| !is_name(it))
        .scan(false, move |is_subtracted, piece| {
            let name = piece.trim_end_matches(|it| !is_name(it));
            let is_wanted = !name.is_empty() && !mem::take(is_subtracted);
            *is_subtracted |= piece.ends_with('-');
            Some(is_wanted.then_some(name))
        })
        .flatten()
}

/// Where a branch that has no symbol goes.
pub(super) fn numeric_target(inst: &Inst) -> Option<Address> {
    let offset = inst.instruction().branch_offset().filter(|_| inst.symbol().is_none())?;
    inst.origin.address?.plus(offset)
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

    /// Gives a label to each branch that has only a distance, if that leads to an instruction of
    /// its own function or to the end of one. Code can then move.
    ///
    /// Analyses see no edge for a distance, so the pass manager does this first.
    pub fn label_branches(&mut self) {
        let target = numeric_target;
        let is_wanted = |inst: &Inst| matches!(inst.role(), Some("get_pc" | "add_pc"));
        if !self.instructions().any(|inst| target(inst).is_some() || is_wanted(inst)) {
            return;
        }
        let items = self.functions.iter().flat_map(Function::items);
        let taken: HashSet<_> = items.filter_map(Item::label).map(|it| it.name.clone()).collect();
        let mut fresh = (0..).map(|it| format!(".LBB{it}")).filter(|name| !taken.contains(name));
        for function in &mut self.functions {
            function.label_far_branches(&mut fresh);
            let targets: HashSet<_> = function.instructions().filter_map(target).collect();
            let names = function.label_places(targets, &mut fresh);
            let items = function.blocks.iter_mut().flat_map(|block| &mut block.items);
            for inst in items.filter_map(Item::inst_mut) {
                if let Some(name) = target(inst).and_then(|target| names.get(&target)) {
                    inst.set_target(name);
                }
            }
            function.split_blocks();
        }
    }
}

impl Function {
    /// Sees that each of `places` that an instruction starts or ends at has a label.
    pub(super) fn label_places(
        &mut self,
        mut places: HashSet<Address>,
        fresh: &mut impl Iterator<Item = String>,
    ) -> HashMap<Address, String> {
        let starts: HashSet<_> = self.instructions().filter_map(|it| it.origin.address).collect();
        let mut names = HashMap::new();
        for block in &mut self.blocks {
            let mut items = Vec::with_capacity(block.items.len());
            let mut label = |place: Option<Address>, items: &mut Vec<Item>| {
                let Some(place) = place.filter(|place| places.remove(place)) else { return };
                let existing = items.last().and_then(Item::label).map(|it| it.name.clone());
                let name = existing.filter(|name| is_plain(name)).unwrap_or_else(|| {
                    let name = fresh.next().unwrap_or_default();
                    items.push(Item::Label(Label::new(&name)));
                    name
                });
                names.insert(place, name);
            };
            for item in block.items.drain(..) {
                let start = item.inst().and_then(|inst| inst.origin.address);
                let length = item.inst().map_or(0, |inst| inst.instruction().len() as i64);
                label(start, &mut items);
                items.push(item);
                let end = start.and_then(|start| start.plus(length));
                label(end.filter(|end| !starts.contains(end)), &mut items);
            }
            block.items = items;
        }
        names
    }
}
