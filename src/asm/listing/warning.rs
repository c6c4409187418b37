//! What a listing cannot promise.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

/// How many warnings are kept; the rest are only counted.
const MAX_WARNINGS: usize = 1000;

/// Something that an edit of the listing could break, or that will not come back as it was.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// The section it is about, unless it is about raw code or the whole object.
    pub section: Option<String>,
    /// The offset in that section or code.
    pub offset: Option<u64>,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.section, self.offset) {
            (Some(section), Some(offset)) => write!(f, "{}+{offset:#x}: ", section.escape_debug())?,
            (Some(section), None) => write!(f, "{}: ", section.escape_debug())?,
            (None, Some(offset)) => write!(f, "{offset:#x}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.message)
    }
}

#[derive(Default)]
pub struct Warnings {
    kept: Vec<Warning>,
    dropped: usize,
}

impl Warnings {
    /// Adds a warning, and returns its message unless there are too many.
    pub fn add(
        &mut self,
        section: Option<&str>,
        offset: Option<u64>,
        message: fmt::Arguments<'_>,
    ) -> Option<&str> {
        if self.kept.len() == MAX_WARNINGS {
            self.dropped += 1;
            return None;
        }
        let (section, message) = (section.map(String::from), alloc::fmt::format(message));
        self.kept.push(Warning { section, offset, message });
        self.kept.last().map(|warning| &*warning.message)
    }

    pub fn into_vec(mut self) -> Vec<Warning> {
        let message = format!("{} more warnings are left out", self.dropped);
        self.kept.extend((self.dropped != 0).then_some(Warning {
            section: None,
            offset: None,
            message,
        }));
        self.kept
    }
}
