//! An explanation as text for a terminal.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{self, Write};

use super::diagram::WORD;
use super::{BitRun, Encoding, Explanation, Part};
use crate::Access;
use crate::text::Hex;

/// Lists are wrapped at this column.
const WIDTH: usize = 100;

/// The escape sequences around a heading and around the bits of a field.
#[derive(Clone, Copy, Default)]
struct Palette {
    heading: &'static str,
    bits: &'static str,
    reset: &'static str,
}

impl Explanation {
    /// Its text, with or without a terminal's colours.
    pub fn render(&self, colour: bool) -> String {
        let coloured = Palette { heading: "\x1b[1m", bits: "\x1b[1;36m", reset: "\x1b[0m" };
        let mut text = String::new();
        _ = self.write(if colour { coloured } else { Palette::default() }, &mut text);
        text
    }

    fn write(&self, palette: Palette, out: &mut String) -> fmt::Result {
        let (Palette { heading, reset, .. }, opcode) = (palette, self.opcode);
        let title = self.instruction.map_or(opcode.to_string(), |it| it.to_string());
        writeln!(out, "{heading}{title}{reset}")?;
        let (file, line) = opcode.defined_at();
        let (issue, latency, source) = (self.timing.issue, self.timing.latency, self.timing.source);
        let breach = self.instruction.and_then(|it| it.check().err());
        let besides = if self.instruction.is_some() { "" } else { "also " };
        let rows = [
            ("bytes".into(), texts(self.instruction.map(|it| Hex(it.to_bytes())))),
            ("breaks".into(), texts(breach)),
            ("aliases".into(), texts(opcode.aliases())),
            ("class".into(), texts(opcode.classes())),
            (format!("{besides}reads"), texts(&self.reads)),
            (format!("{besides}writes"), texts(&self.writes)),
            ("counters".into(), texts(&self.counters)),
            ("cycles".into(), texts([format!("issue {issue}, latency {latency} (from {source})")])),
            ("processors".into(), texts(&self.architectures)),
            ("defined at".into(), texts([format!("{file}:{line} (for {})", opcode.arch())])),
            (
                "changed at".into(),
                texts(opcode.overridden_at().map(|(file, line)| format!("{file}:{line}"))),
            ),
        ];
        for (name, items) in rows.iter().filter(|(_, items): &&(String, _)| !items.is_empty()) {
            wrapped(&format!("  {name:13}"), items, out)?;
        }
        let lines = self.semantics.iter().flat_map(|text| text.lines().enumerate());
        for (index, (number, line)) in lines.enumerate() {
            let title = if index == 0 { "computes" } else { "" };
            writeln!(out, "  {title:13}{}{line}", if number == 0 { "" } else { "  " })?;
        }
        self.encodings.iter().try_for_each(|encoding| encoding.write(palette, out))
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl Encoding {
    fn write(&self, palette: Palette, out: &mut String) -> fmt::Result {
        let Palette { heading, bits, reset } = palette;
        let suffix =
            if self.suffix.is_empty() { String::new() } else { format!(" ({})", self.suffix) };
        writeln!(out, "\n{heading}{}{suffix}, {} bytes{reset}", self.format, self.size)?;
        for &BitRun { ref name, low, width, value } in &self.bits {
            let (top, right, width) = (low + width - 1, (low % WORD) as usize, width as usize);
            if top % WORD == WORD - 1 && top > WORD {
                out.push('\n');
            }
            let place = if width == 1 { top.to_string() } else { format!("{top}:{low}") };
            let digits = value.map_or("x".repeat(width), |value| format!("{value:0width$b}"));
            let [left, right] = [WORD as usize - right - width, right].map(|it| ".".repeat(it));
            write!(out, "  {place:>7}  {left}{bits}{digits}{reset}{right}  {name}")?;
            match value {
                Some(value @ ..1024) => writeln!(out, " = {value}")?,
                Some(value) => writeln!(out, " = {value:#x}")?,
                None => writeln!(out)?,
            }
        }
        let parts = || self.operands.iter().chain(&self.modifiers);
        let widest = |length: fn(&Part) -> usize| parts().map(length).max().unwrap_or(0);
        let names = widest(|part| part.name.len());
        let values = widest(|part| part.text.as_ref().map_or(0, |text| text.len().min(24) + 2));
        out.extend(parts().next().map(|_| '\n'));
        for Part { name, access, text, accepts, fields } in parts() {
            let role = match access {
                Some(Access::Read) => "read",
                Some(Access::Write) => "written",
                Some(Access::ReadWrite) => "updated",
                None => "modifier",
            };
            let text = text.as_ref().map(|text| format!("{text}  ")).unwrap_or_default();
            wrapped(&format!("  {name:names$}  {role:8}  {text:values$}takes "), accepts, out)?;
            fields.iter().try_for_each(|(field, value)| writeln!(out, "    {field} = {value}"))?;
        }
        Ok(())
    }
}

fn texts(items: impl IntoIterator<Item: ToString>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

/// Writes `items` after `lead`, with commas, on as many lines as they need.
fn wrapped(lead: &str, items: &[String], out: &mut String) -> fmt::Result {
    let (indent, mut column) = (lead.len().min(WIDTH / 2), lead.len());
    out.push_str(lead);
    for (index, item) in items.iter().enumerate() {
        if index > 0 && column + item.len() + 2 > WIDTH {
            write!(out, ",\n{:indent$}", "")?;
            column = indent;
        } else if index > 0 {
            out.push_str(", ");
            column += 2;
        }
        out.push_str(item);
        column += item.len();
    }
    writeln!(out)
}
