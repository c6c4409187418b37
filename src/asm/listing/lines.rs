//! The line table as `.file` and `.loc`, which follow the code wherever an edit moves it.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::names::Quoted;
use super::warning::Warnings;
use crate::object::Object;
use crate::object::dwarf::lines::{File, LineTable};
use crate::object::dwarf::{DEBUG_FRAMES, LINES};
use crate::text::Hex;

/// Takes the line table out of `object`, and warns of the debug sections that stay as data.
pub fn separate<'a>(object: &'a Object, warnings: &mut Warnings) -> (Cow<'a, Object>, LineTable) {
    let (mut object, mut lines) = (Cow::Borrowed(object), LineTable::default());
    match object.target.format.dwarf.as_ref().map_or(Ok(None), |_| object.line_table()) {
        Ok(Some((table, count))) => {
            // Several tables become one, in which other sections would look in the wrong places.
            let goes = |name: &str| name == LINES || count > 1 && name != DEBUG_FRAMES;
            for section in
                object.to_mut().sections.iter_mut().filter(|it| it.is_debug() && goes(&it.name))
            {
                (section.data, section.relocations) = Default::default();
            }
            if count > 1 {
                let message = format_args!(
                    "its {count} line tables become one, and the debug information that refers to them is left out"
                );
                warnings.add(None, None, message);
            }
            lines = table;
        }
        Ok(None) => {}
        Err(error) => _ = warnings.add(None, None, format_args!("{error}")),
    }
    let stale = object.sections.iter().filter(|section| section.describes_code());
    let stale: Vec<_> = stale.map(|section| format!("`{}`", section.name.escape_debug())).collect();
    if !stale.is_empty() {
        let stale = stale.join(", ");
        warnings.add(
            None,
            None,
            format_args!("debug information that goes stale if code moves: {stale}"),
        );
    }
    (object, lines)
}

/// The directive that gives `file` its number.
pub fn file(number: u32, file: &File) -> String {
    let mut line = format!("\t.file {number}");
    if !file.directory.is_empty() {
        line += &format!(" {}", Quoted(&file.directory));
    }
    line += &format!(" {}", Quoted(&file.name));
    line.extend(file.md5.map(|md5| format!(" md5 0x{}", Hex(md5))));
    line.extend(file.source.as_ref().map(|source| format!(" source {}", Quoted(source))));
    line
}
