//! Gives blocks their labels. A block's name is its function's own, and a label is the module's.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hashbrown::{HashMap, HashSet};

use crate::asm::{DirectiveKind, StatementSummary};
use crate::diagnostics::{Diagnostic, Diagnostics};
use crate::ir::labels::{is_plain, quoted, unquoted};
use crate::ir::{Block, Function, Inst, Item, Label, Module};
use crate::text::Cursor;
use crate::{Error, ErrorKind};

/// `name` with the first number after it that makes it new to `taken`.
fn fresh(name: &str, taken: &mut HashMap<String, usize>) -> String {
    loop {
        let count = taken.entry_ref(name).or_default();
        *count += 1;
        let numbered = format!("{name}.{count}");
        if taken.try_insert(numbered.clone(), 0).is_ok() {
            return numbered;
        }
    }
}

impl Block {
    /// Whether it starts with a label of its own name, which the text writes as `{ label }`.
    fn is_label(&self) -> bool {
        self.items.first().and_then(Item::label).is_some_and(|label| label.name == self.name)
    }
}

impl Function {
    fn labels(&self) -> impl Iterator<Item = &Label> {
        self.items().filter_map(Item::label)
    }

    /// The names that its branches go to and that none of its labels has.
    fn open_targets(&self) -> HashSet<String> {
        let own: HashSet<_> = self.labels().map(|label| &*label.name).collect();
        self.instructions()
            .filter_map(Inst::target)
            .filter(|it| !own.contains(it))
            .map(Into::into)
            .collect()
    }

    fn retarget(&mut self, names: &HashMap<String, String>) {
        for inst in self.items_mut().filter_map(Item::inst_mut) {
            if let Some(name) = inst.target().and_then(|old| names.get(old)) {
                inst.set_symbol(quoted(name));
            }
        }
    }

    /// Renames each block that has the name of a target outside the function. In the text, a
    /// branch would go to the block.
    pub(in crate::ir) fn unshadow_targets(&mut self) {
        let targets = self.open_targets();
        if !self.blocks.iter().any(|block| targets.contains(&block.name)) {
            return;
        }
        let names = self.blocks.iter().map(|block| &block.name).chain(&targets);
        let mut taken = names.map(|name| (name.clone(), 0)).collect();
        let new: HashMap<_, _> = targets.iter().map(|it| (it, fresh(it, &mut taken))).collect();
        for Block { name, successors, .. } in &mut self.blocks {
            for name in successors.iter_mut().chain([name]) {
                if let Some(new) = new.get(&*name) {
                    name.clone_from(new);
                }
            }
        }
    }
}

impl Module {
    /// Makes a label of each block that a branch names, under another name if the block's is taken.
    /// It fails if two labels must have one name.
    pub(super) fn label_blocks(&mut self, warnings: &mut Vec<Error>) -> Result<(), Diagnostics> {
        let items = || self.functions.iter().flat_map(Function::items);
        let labels = items().filter_map(Item::label).map(|label| &*label.name);
        let mut defined: HashSet<String> = labels.map(Into::into).collect();
        let statements =
            items().filter_map(Item::directive).flat_map(|it| StatementSummary::all(&it.text));
        defined.extend(statements.filter_map(|it| Some(it.name?.into_owned())));
        let blocks = self.functions.iter().flat_map(|function| &function.blocks);
        let names = blocks.map(|block| &*block.name).chain(defined.iter().map(|it| &**it));
        let names = names.chain(self.instructions().filter_map(Inst::symbol).map(unquoted));
        let mut taken = names.map(|name| (name.into(), 0)).collect();

        self.separate_block_labels(&mut taken)?;
        let mut made = HashSet::new();
        for function in &mut self.functions {
            let (targets, mut renamed) = (function.open_targets(), HashMap::new());
            for block in function.blocks.iter_mut().filter(|block| targets.contains(&block.name)) {
                let mut label = block.name.clone();
                if defined.contains(&label) || !made.insert(label.clone()) {
                    label = fresh(&block.name, &mut taken);
                    renamed.insert(block.name.clone(), label.clone());
                }
                block.items.insert(0, Item::Label(Label::new(label)));
            }
            for inst in function.instructions() {
                let Some(name) = inst.target() else { continue };
                if renamed.contains_key(name) && defined.contains(name) {
                    let message = format!("this goes to the block `^{name}`, not to the symbol");
                    warnings.push(Error::new(ErrorKind::Repeated, inst.origin.span, message));
                }
            }
            function.retarget(&renamed);
        }
        let is_known = |name: &str| defined.contains(name) || made.contains(name);
        let labels: HashSet<_> =
            self.functions.iter().flat_map(Function::labels).map(|it| &*it.name).collect();
        for inst in self.instructions() {
            let is_missing =
                |name: &&str| is_plain(name) && !labels.contains(name) && !is_known(name);
            if let Some(name) = inst.target().filter(is_missing) {
                let message = format!("this text has no label `{name}`");
                warnings.push(Error::new(ErrorKind::UndefinedSymbol, inst.origin.span, message));
            }
        }
        Ok(())
    }

    /// Renames the labels of blocks that clash with other labels, unless something other than a
    /// branch in their own function may refer to them.
    fn separate_block_labels(
        &mut self,
        taken: &mut HashMap<String, usize>,
    ) -> Result<(), Diagnostics> {
        if self.repeated_labels().is_empty() {
            return Ok(());
        }
        let shared = self.shared_names();
        let blocks = self.functions.iter().flat_map(|function| &function.blocks);
        let others = blocks.flat_map(|block| block.labels().skip(block.is_label().into()));
        let mut kept: HashSet<_> = others.map(|label| label.name.clone()).collect();
        for function in &mut self.functions {
            let mut counts = HashMap::<String, usize>::new();
            function.labels().for_each(|label| *counts.entry_ref(&label.name).or_default() += 1);
            let mut renamed = HashMap::new();
            for block in function.blocks.iter_mut().filter(|block| block.is_label()) {
                let is_local = counts[&block.name] == 1 && !shared.contains(&block.name);
                if !kept.insert(block.name.clone())
                    && is_local
                    && let Item::Label(label) = &mut block.items[0]
                {
                    label.name = fresh(&block.name, taken);
                    renamed.insert(block.name.clone(), label.name.clone());
                }
            }
            function.retarget(&renamed);
        }
        let error = |(first, again): (&Label, &Label)| {
            let message = format!("`{}` is already defined", again.name);
            let error =
                Diagnostic::from(&Error::new(ErrorKind::Repeated, again.origin.span, message));
            self.place(again.origin, error)
                .with_note("it was defined here", self.locate(first.origin))
        };
        let repeated = self.repeated_labels().into_iter().take(super::parse::MAX_ERRORS);
        let errors: Diagnostics = repeated.map(error).collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// Each pair of labels with one name, the earlier first. Labels under an `.if` are left out,
    /// since only the assembler knows which of those count.
    fn repeated_labels(&self) -> Vec<(&Label, &Label)> {
        let (mut seen, mut repeated, mut depth) = (HashMap::new(), Vec::new(), 0_usize);
        for item in self.functions.iter().flat_map(Function::items) {
            let nesting = item.directive().map_or(0, |it| DirectiveKind::nesting(&it.text));
            depth = depth.saturating_add_signed(nesting);
            if let Some(label) = item.label().filter(|_| depth == 0)
                && let Err(first) = seen.try_insert(&*label.name, label)
            {
                repeated.push((*first.entry.get(), label));
            }
        }
        repeated
    }

    /// Every name in a directive, in a literal, or in a branch that leaves its function.
    fn shared_names(&self) -> HashSet<String> {
        let mut names = HashSet::new();
        for function in &self.functions {
            let (mut open, items) = (function.open_targets(), function.items());
            function.blocks.iter().for_each(|block| _ = open.remove(&block.name));
            let symbols = function.instructions().filter(|it| it.target().is_none());
            let texts = items
                .filter_map(|it| Some(&*it.directive()?.text))
                .chain(symbols.filter_map(Inst::symbol));
            for text in texts.chain(open.iter().map(|it| &**it)) {
                let words = text.split(|it| !u8::try_from(it).is_ok_and(Cursor::is_name_byte));
                names.extend(words.chain(text.split('"')).map(String::from));
            }
        }
        names
    }
}
