//! Errors in definitions, each with its file, line and column.

mod fault;
mod files;
mod spanned;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use isaform_core::text::nearest;

pub use self::fault::{Fault, Faults};
pub use self::files::{Files, Place};
pub use self::spanned::{Name, Span, Spanned};

/// How deep `include`, `extends` and groups of groups may go.
const MAX_DEPTH: usize = 32;

/// All that is wrong with some files.
pub struct Report {
    files: Arc<Files>,
    /// The first error at each place. A fault is met once for each row or folder that it affects.
    errors: RefCell<BTreeMap<usize, (Span, String)>>,
    /// Errors that belong to no line, such as an unreadable folder.
    unplaced: RefCell<BTreeSet<String>>,
    /// Entries that failed to load. A reference to one is no second error.
    broken: RefCell<BTreeSet<String>>,
    /// Each alternative of a base's selectors, by its place and text, with whether it picks an
    /// instruction in each heir.
    inherited_selectors: RefCell<BTreeMap<(usize, String), Vec<bool>>>,
}

impl Report {
    pub fn new(files: Arc<Files>) -> Self {
        let (errors, unplaced, broken, inherited_selectors) = Default::default();
        Self { files, errors, unplaced, broken, inherited_selectors }
    }

    pub fn files(&self) -> &Arc<Files> {
        &self.files
    }

    pub fn files_mut(&mut self) -> &mut Files {
        Arc::make_mut(&mut self.files)
    }

    pub fn error(&self, span: Span, message: impl Into<String>) {
        self.errors.borrow_mut().entry(span.start).or_insert((span, message.into()));
    }

    /// Reports an error and yields nothing, for use in resolvers that return `Option`.
    pub fn fail<T>(&self, span: Span, message: impl Into<String>) -> Option<T> {
        self.error(span, message);
        None
    }

    /// Reports that no `what` is called `name`, with the nearest of the `known` names.
    pub fn unknown<'a, T>(
        &self,
        what: &str,
        name: &Name,
        known: impl IntoIterator<Item = &'a (impl AsRef<str> + ?Sized + 'a)>,
    ) -> Option<T> {
        let is_new = !self.errors.borrow().contains_key(&name.span().start);
        // An entry that failed to load has had its own error.
        if is_new && !self.is_broken(name.get_ref()) {
            let hint = suggestion(name.get_ref(), known.into_iter().map(AsRef::as_ref));
            self.error(name.span(), format!("no {what} is named `{name}`{hint}"));
        }
        None
    }

    /// Adds `name` to those that are being resolved, unless it is among them or they are too many.
    pub fn enter(&self, open: &mut Vec<Name>, name: &Name, verb: &str) -> Option<()> {
        if open.contains(name) {
            return self.fail(name.span(), format!("`{name}` {verb} itself"));
        }
        if open.len() == MAX_DEPTH {
            return self.fail(name.span(), format!("definitions nest at most {MAX_DEPTH} deep"));
        }
        open.push(name.clone());
        Some(())
    }

    pub fn error_without_place(&self, message: String) {
        self.unplaced.borrow_mut().insert(message);
    }

    pub fn mark_broken(&self, name: &Name) {
        self.broken.borrow_mut().insert(name.to_string());
    }

    pub fn is_broken(&self, name: &str) -> bool {
        self.broken.borrow().contains(name)
    }

    /// Notes whether an alternative of a selector picks an instruction of `folder`. It must, unless
    /// it is inherited: then it may be meant for another heir.
    pub fn note_selector(&self, text: &Name, folder: &str, picks: bool) {
        let start = text.span().start;
        match self.files.own_folder_at(start) {
            Some(own) if own != folder => {
                let mut inherited = self.inherited_selectors.borrow_mut();
                inherited.entry((start, text.to_string())).or_default().push(picks);
            }
            Some(_) if !picks => self.error(text.span(), format!("`{text}` picks no instruction")),
            _ => {}
        }
    }

    /// Refuses the selectors of a shared base that are of use to no heir. All must have been resolved.
    pub fn check_inherited_selectors(&self) {
        for ((start, text), picks) in self.inherited_selectors.take() {
            if picks.len() > 1 && !picks.contains(&true) {
                let message = format!("`{text}` picks no instruction of any folder that has it");
                self.error(start..start, message);
            }
        }
    }

    /// How many errors there are so far.
    pub fn count(&self) -> usize {
        self.errors.borrow().len() + self.unplaced.borrow().len()
    }

    pub fn is_clean(&self) -> bool {
        self.count() == 0
    }

    /// Adds what the report of one folder has.
    pub fn merge(&mut self, other: Self) {
        other.errors.take().into_values().for_each(|(span, message)| self.error(span, message));
        self.unplaced.get_mut().extend(other.unplaced.take());
        for (selector, picks) in other.inherited_selectors.take() {
            self.inherited_selectors.get_mut().entry(selector).or_default().extend(picks);
        }
    }

    /// Fails with each error, in the order of the files.
    pub fn finish(self) -> Result<(), Faults> {
        let unplaced = self.unplaced.take().into_iter().map(|message| (None, message));
        let errors = self.errors.take().into_values();
        let placed = errors.map(|(span, message)| (Some(self.files.place(span)), message));
        let faults = unplaced.chain(placed).map(|(place, message)| Fault { place, message });
        Some(Faults(faults.collect())).filter(|it| !it.0.is_empty()).map_or(Ok(()), Err)
    }
}

/// What a message ends with if one of the `known` names is near `written`.
pub fn suggestion<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(written, known).map_or(String::new(), |near| format!("; did you mean `{near}`?"))
}
