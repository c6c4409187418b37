//! Keeps each instruction under the `.loc` that it had, once instructions have moved.

use alloc::format;
use alloc::vec::Vec;

use super::{Directive, Function, Item};
use crate::asm::DirectiveKind;
use crate::object::dwarf::lines::Loc;

const IS_STMT: &str = "is_stmt";

/// What the `.loc` directives so far say of the next instruction.
#[derive(Clone, Copy, Default)]
pub struct SourceLine<'a> {
    text: &'a str,
    /// This flag holds until another `.loc` gives it.
    is_stmt: Option<&'a str>,
}

impl<'a> SourceLine<'a> {
    fn after(self, item: &'a Item) -> Self {
        let Some(Directive { text, .. }) = item.directive().filter(|_| item.is_source_line())
        else {
            return self;
        };
        let text = text.lines().next_back().unwrap_or_default();
        let is_stmt = text.split_whitespace().skip_while(|&word| word != IS_STMT).nth(1);
        Self { text, is_stmt: is_stmt.or(self.is_stmt) }
    }

    /// The directive that gives it after `current`, unless none is needed.
    fn directive(self, current: Self) -> Option<Item> {
        let [own, held] = [self, current].map(|it| it.is_stmt.unwrap_or("1"));
        if self.text.is_empty() || (self.text, own) == (current.text, held) {
            return None;
        }
        // A mark such as `prologue_end` is about one instruction, which has kept it.
        let words =
            self.text.split_whitespace().filter(|&word| Loc::MARKS.iter().all(|it| it.0 != word));
        let mut text = words.collect::<Vec<_>>().join(" ");
        if own != held && !text.contains(IS_STMT) {
            text += &format!(" {IS_STMT} {own}");
        }
        Some(Item::Directive(Directive::new(text)))
    }
}

impl Item {
    pub(super) fn is_source_line(&self) -> bool {
        self.directive().is_some_and(|it| it.kind() == DirectiveKind::Line)
    }
}

impl Function {
    /// The source line of each instruction.
    pub(super) fn source_lines(&self) -> Vec<SourceLine<'_>> {
        let mut line = SourceLine::default();
        let lines = self.items().filter_map(|item| {
            line = line.after(item);
            item.inst().map(|_| line)
        });
        lines.collect()
    }

    /// Adds a `.loc` before each instruction that is not under its line of `wanted`.
    pub(super) fn restore_source_lines<'a>(
        &mut self,
        wanted: impl Iterator<Item = SourceLine<'a>>,
    ) {
        let (mut wanted, mut current) = (wanted, SourceLine::default());
        let additions = self.items().map(|item| {
            current = current.after(item);
            let line = item.inst().and_then(|_| wanted.next())?;
            line.directive(current).inspect(|_| current = line)
        });
        let additions: Vec<_> =
            additions.enumerate().filter_map(|(at, it)| Some((at, it?))).collect();
        if additions.is_empty() {
            return;
        }
        let (mut additions, mut indices) = (additions.into_iter().peekable(), 0..);
        for block in &mut self.blocks {
            for (item, index) in core::mem::take(&mut block.items).into_iter().zip(&mut indices) {
                block.items.extend(additions.next_if(|it| it.0 == index).map(|it| it.1));
                block.items.push(item);
            }
        }
    }
}
