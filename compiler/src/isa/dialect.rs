//! `[dialect]` and `[parts]`: what an architecture's sources have besides its instructions.

use std::cmp::Reverse;

use isaform_core::expr::{Notation, Part};
use isaform_core::table::{CodeObject, Dialect, Run};
use isaform_core::text::Cursor;

use super::{Context, schema};
use crate::keep::{Keep, KeepAll, shared};
use crate::report::Name;

impl Context<'_> {
    pub fn dialect(self, code_object: Option<&CodeObject>) -> Dialect {
        let written = self.schema.dialect.clone().unwrap_or_default();
        self.check_marks(&written);
        // If `[elf]` has failed, every name would be reported again.
        if self.report.is_clean() {
            self.check_relocations(code_object);
        }
        let parts = self.schema.parts.entries.iter().filter_map(|(name, it)| self.part(name, it));
        let mut parts: Vec<_> = parts.collect();
        parts.sort_by_key(|part| Reverse(part.text[0].len()));
        let mut directives: Vec<_> =
            written.directives.iter().map(|(own, common)| (own.keep(), common.keep())).collect();
        directives.sort_by_key(|(own, _)| Reverse(own.len()));
        Dialect {
            expressions: Notation {
                radixes: written.numbers.iter().map(|(it, &radix)| (it.keep(), radix)).keep_all(),
                here: written.here.as_ref().map(Keep::keep),
                parts: parts.keep_all(),
            },
            comments: written.comments.keep_texts(),
            separator: written.separator.as_ref().map(Keep::keep),
            label: written.label.as_ref().map_or(".L", Keep::keep),
            preamble: written.preamble.keep_texts(),
            padding: written.padding.keep_texts(),
            directives: directives.keep_all(),
        }
    }

    fn check_marks(self, written: &schema::Dialect) {
        let refuse = |name: &Name, message| self.report.error(name.span(), message);
        let is_mark = |text: &str, barred: &str| {
            !text.is_empty()
                && text.chars().all(|it| it.is_ascii_punctuation() && !barred.contains(it))
        };
        // Listings are made of these characters, so they can start no comment.
        for mark in written.comments.iter().chain(&written.separator) {
            if !is_mark(mark.get_ref(), "\"'$()+,-.:=_") {
                refuse(mark, "this mark must be punctuation, and none of \" ' $ ( ) + , - . : = _");
            }
        }
        let prefixes = self.registers.prefixes.iter().map(|(prefix, _)| prefix.as_str());
        for (prefix, radix) in &written.numbers {
            if !(2..=36).contains(radix)
                || !(is_mark(prefix.get_ref(), "(+-") || prefix.get_ref() == "0")
            {
                refuse(prefix, "a prefix of numbers is punctuation or `0`, and its base 2 to 36");
            } else if prefixes.clone().any(|own| own == prefix.get_ref()) {
                refuse(prefix, "registers have this prefix too");
            }
        }
        if let Some(here) = written.here.as_ref().filter(|it| !is_mark(it.get_ref(), "(+-")) {
            refuse(here, "this mark must be punctuation, and none of ( + -");
        }
        let is_name = |text: &str| Cursor::new(text).name() == Some(text);
        if let Some(label) = written.label.as_ref().filter(|it| !is_name(it.get_ref())) {
            refuse(label, "this must be the start of a name");
        }
        for (own, common) in &written.directives {
            if !own.get_ref().starts_with('.') || !(common.is_empty() || common.starts_with('.')) {
                refuse(own, "a directive starts with a dot");
            }
        }
    }

    fn check_relocations(self, code_object: Option<&CodeObject>) {
        let known = || code_object.iter().flat_map(|it| it.relocations).map(|it| it.name);
        let of_parts = self
            .schema
            .parts
            .entries
            .values()
            .flat_map(|it| it.relocations.values().chain(&it.data));
        let of_numbers = self.schema.numbers.entries.values().flat_map(|it| &it.relocation);
        for name in of_parts.filter(|name| !name.get_ref().is_empty()).chain(of_numbers) {
            if !known().any(|own| own == name.get_ref()) {
                self.report.unknown::<()>("relocation", name, known());
            }
        }
    }

    fn part(self, name: &Name, written: &schema::Part) -> Option<&'static Part> {
        let [Run { low, width, is_inverted }] = Vec::from_iter(written.bits.runs())[..] else {
            return self.report.fail(name.span(), "a part needs `bits`, which are one run");
        };
        if low + width > u64::BITS {
            return self.report.fail(name.span(), "an address has 64 bits");
        }
        let text = written.text.clone().unwrap_or_else(|| format!("%{name}({{}})"));
        let starts_well = |before: &str| {
            before.starts_with(|it: char| !"(+-~!. ".contains(it) && !it.is_ascii_digit())
        };
        let Some((before, after)) =
            text.split_once("{}").filter(|it| starts_well(it.0) && text.is_ascii())
        else {
            let message = "the text of a part has `{}`, after a word or a mark that is no operator";
            return self.report.fail(name.span(), message);
        };
        let relocations = written.relocations.iter().filter_map(|(format, relocation)| {
            self.schema
                .formats
                .find(format, self.report)
                .map(|_| (format.keep(), relocation.keep()))
        });
        Some(shared(Part {
            name: name.keep(),
            text: [before.keep(), after.keep()],
            low: low as u8,
            width: width as u8,
            is_signed: written.signed,
            is_negated: written.negated,
            is_inverted,
            rounds: written.rounds,
            data: written.data.as_ref().map(Keep::keep),
            base: written.of,
            relocations: relocations.keep_all(),
        }))
    }
}
