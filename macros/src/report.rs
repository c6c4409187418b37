//! Errors in definitions, each with its file, line and column.

use std::collections::BTreeSet;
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

    pub fn is_clean(&self) -> bool {
        self.errors.is_empty()
    }

    pub fn place(&self, offset: usize) -> Place {
        let file = &self.files[self.files.partition_point(|file| file.start <= offset) - 1];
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
