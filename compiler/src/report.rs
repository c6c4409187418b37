//! Errors in definitions, each with its file, line and column.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;

use toml::Spanned;

/// A byte range in the concatenation of all definition files.
pub type Span = Range<usize>;

/// A name as written in a definition.
pub type Name = Spanned<String>;

struct File {
    /// As shown to the user: relative to the calling crate.
    path: PathBuf,
    text: String,
    start: usize,
    /// Where each line starts in `text`.
    lines: Vec<usize>,
}

/// The files read so far and all that is wrong with them.
#[derive(Default)]
pub struct Report {
    files: Vec<File>,
    /// A set, since a fault in a base folder is met once for each folder that extends it.
    errors: BTreeSet<(Option<usize>, String)>,
    /// Entries that failed to load. A reference to one is no second error.
    broken: BTreeSet<String>,
    /// Each alternative of a base's selectors, by its place and text, with whether it picks an
    /// instruction in each heir.
    inherited_selectors: BTreeMap<(usize, String), Vec<bool>>,
}

/// Where a span starts.
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl Report {
    /// Registers a file and returns the offset at which its spans start.
    pub fn add_file(&mut self, path: PathBuf, text: String) -> usize {
        let start = self.files.last().map_or(0, |last| last.start + last.text.len() + 1);
        let lines = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        self.files.push(File { path, text, start, lines });
        start
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|file| &file.path)
    }

    pub fn error(&mut self, span: Span, message: impl Into<String>) {
        self.errors.insert((Some(span.start), message.into()));
    }

    /// Reports an error and yields nothing, for use in resolvers that return `Option`.
    pub fn fail<T>(&mut self, span: Span, message: impl Into<String>) -> Option<T> {
        self.error(span, message);
        None
    }

    /// An error that belongs to no line, such as an unreadable folder.
    pub fn error_without_place(&mut self, message: String) {
        self.errors.insert((None, message));
    }

    pub fn mark_broken(&mut self, name: &Name) {
        self.broken.insert(name.to_string());
    }

    pub fn is_broken(&self, name: &str) -> bool {
        self.broken.contains(name)
    }

    /// Notes whether an alternative of a selector picks an instruction of `folder`. It must, unless
    /// it is inherited: then it may be meant for another heir.
    pub fn note_selector(&mut self, text: &Name, folder: &str, picks: bool) {
        let start = text.span().start;
        if !self.file_at(start).path.parent().is_some_and(|it| it.ends_with(folder)) {
            self.inherited_selectors.entry((start, text.to_string())).or_default().push(picks);
        } else if !picks {
            self.error(text.span(), format!("`{text}` picks no instruction"));
        }
    }

    /// Refuses the selectors of a shared base that are of use to no heir. All must have been resolved.
    pub fn check_inherited_selectors(&mut self) {
        for ((start, text), picks) in std::mem::take(&mut self.inherited_selectors) {
            if picks.len() > 1 && !picks.contains(&true) {
                let message = format!("`{text}` picks no instruction of any folder that has it");
                self.error(start..start, message);
            }
        }
    }

    pub fn is_clean(&self) -> bool {
        self.errors.is_empty()
    }

    fn file_at(&self, offset: usize) -> &File {
        &self.files[self.files.partition_point(|file| file.start <= offset) - 1]
    }

    pub fn place(&self, offset: usize) -> Place {
        let file = self.file_at(offset);
        let before = &file.text[..file.text.floor_char_boundary(offset - file.start)];
        let line = file.lines.partition_point(|&start| start <= before.len());
        Place {
            file: file.path.display().to_string().replace('\\', "/"),
            line,
            column: before[file.lines[line - 1]..].chars().count() + 1,
        }
    }

    /// Each error as `file:line:column: message`, in file order.
    pub fn messages(&self) -> impl Iterator<Item = String> {
        self.errors.iter().map(|(offset, message)| match offset {
            Some(offset) => {
                let Place { file, line, column } = self.place(*offset);
                format!("{file}:{line}:{column}: {message}")
            }
            None => message.clone(),
        })
    }
}
