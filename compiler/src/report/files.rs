//! The files that have been read, laid end to end so that one offset says both file and place.

use std::path::{Path, PathBuf};

use super::Span;

#[derive(Clone, Default)]
pub struct Files(Vec<File>);

#[derive(Clone)]
struct File {
    /// As messages give it.
    path: &'static str,
    on_disk: Option<PathBuf>,
    /// The name of its folder, unless that is a built-in one.
    own_folder: Option<String>,
    text: &'static str,
    start: usize,
    /// Where each line starts in `text`.
    lines: Vec<usize>,
}

/// A place in a file of definitions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file's path.
    pub file: &'static str,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// How many characters of the line it covers.
    pub width: usize,
    /// The whole line.
    pub text: &'static str,
}

impl Files {
    /// Returns the offset at which the file's spans start.
    pub fn add(
        &mut self,
        path: &Path,
        on_disk: Option<PathBuf>,
        own_folder: Option<String>,
        text: &'static str,
    ) -> usize {
        let start = self.0.last().map_or(0, |last| last.start + last.text.len() + 1);
        let lines = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let path = path.display().to_string().replace('\\', "/").leak();
        self.0.push(File { path, on_disk, own_folder, text, start, lines });
        start
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn on_disk(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().filter_map(|file| file.on_disk.clone())
    }

    fn at(&self, offset: usize) -> &File {
        &self.0[self.0.partition_point(|file| file.start <= offset) - 1]
    }

    pub fn own_folder_at(&self, offset: usize) -> Option<&str> {
        self.at(offset).own_folder.as_deref()
    }

    pub fn place(&self, span: Span) -> Place {
        let file = self.at(span.start);
        let offset = file.text.floor_char_boundary(span.start - file.start);
        let line = file.lines.partition_point(|&start| start <= offset);
        let start = file.lines[line - 1];
        let text = file.text[start..].lines().next().unwrap_or_default();
        let count = |bytes: usize| text[..text.floor_char_boundary(bytes)].chars().count();
        let before = count(offset - start);
        let width = count(offset - start + span.len()) - before;
        Place { file: file.path, line, column: before + 1, width, text }
    }
}
