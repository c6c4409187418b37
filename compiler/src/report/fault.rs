//! An error as its reader sees it.

use std::fmt;

use super::Place;

/// The most characters of a line that are shown on either side of a fault's start.
const CONTEXT: usize = 120;

/// One thing that is wrong with some definitions.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// Where, unless it belongs to no line.
    pub place: Option<Place>,
    /// What.
    pub message: String,
}

/// All that is wrong with some definitions, in the order of their files. It is never empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Faults(pub(super) Vec<Fault>);

impl Faults {
    /// Each fault.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Fault> {
        self.0.iter()
    }
}

/// Writes `file:line:column: message`, and under that the line with the place marked.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Names in a message come from the file, and must not steer a terminal.
        let visible = |it: char| if it.is_control() { ' ' } else { it };
        let message: String = self.message.chars().map(visible).collect();
        let Some(Place { file, line, column, width, text }) = self.place else {
            return f.write_str(&message);
        };
        let skipped = (column - 1).saturating_sub(CONTEXT);
        let text: String = text.chars().take(column + CONTEXT).skip(skipped).map(visible).collect();
        let (indent, marks) = (column - 1 - skipped, "^".repeat(width.clamp(1, CONTEXT)));
        write!(f, "{file}:{line}:{column}: {message}\n  | {text}\n  | {:indent$}{marks}", "")
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(Fault::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Faults {}
