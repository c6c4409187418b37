//! Makes the phrasebook from the templates of forms, `[aliases]` and `[pseudos]`.

mod aliases;
mod order;
mod template;

use indexmap::{IndexMap, IndexSet};
use isaform_core::table::{
    Action, CodeObject, Demand, Dialect, Form, Given, Isa, Kind, Phrase, Phrasebook, Reading,
    Separator, Shape,
};

pub use self::template::Template;
use self::template::{Filler, Split, may_be_left_out};
use super::Context;
use super::rows::{MAX_COUNT, Row, Rows};
use crate::hashes::name_table;
use crate::keep::{KeepAll, shared};
use crate::report::{Name, suggestion};

/// A phrase while its readings are gathered.
struct Entry {
    split: Split,
    readings: Vec<u16>,
    aliases: Vec<u16>,
}

struct Book<'a> {
    cx: Context<'a>,
    isa: &'a Isa,
    dialect: Dialect,
    /// By their tokens.
    phrases: IndexMap<Vec<String>, Entry>,
    readings: Vec<Reading>,
    /// The shape of each form, and the readings that print it.
    forms: Vec<(&'static Shape, Vec<u16>)>,
}

impl Context<'_> {
    /// `isa` has all but this.
    pub fn phrasebook(
        self,
        isa: &Isa,
        rows: &Rows<'_>,
        code_object: Option<&CodeObject>,
    ) -> Option<&'static Phrasebook> {
        self.schema.has_phrases().then_some(())?;
        let forms = rows.forms().map(|(_, form)| (rows.shape(form), Vec::new())).collect();
        let (dialect, phrases) = (self.dialect(code_object), IndexMap::new());
        let mut book = Book { cx: self, isa, dialect, phrases, readings: Vec::new(), forms };
        let (mut first_form, mut plain) = (0, IndexSet::new());
        for row in &rows.rows {
            if book.add_row(row, first_form, rows).is_none() {
                plain.extend([&row.name].into_iter().chain(&row.aliases).map(Name::get_ref));
            }
            first_form += row.forms.len();
        }
        // An alias of a row that has failed would only fail again.
        self.report.is_clean().then_some(())?;
        book.add_aliases(&plain);
        Some(shared(book.finish()))
    }
}

/// Why the text of `shape` is no phrase, if it is none.
fn obstacle(form: &Form, shape: &Shape) -> Option<&'static str> {
    let is_listed =
        |it| !matches!(it, Separator::Comma | Separator::Space | Separator::Parentheses);
    let obstacles = [
        (!shape.modifiers.is_empty(), "modifiers"),
        (shape.suffix.is_some(), "a suffix"),
        (form.partner().is_some(), "a partner"),
        (shape.slots.iter().any(|slot| is_listed(slot.separator)), "a list"),
    ];
    obstacles.into_iter().find(|&(is_there, _)| is_there).map(|(_, what)| what)
}

impl Book<'_> {
    /// Gives `None` if the row's text is read and printed without phrases.
    fn add_row(&mut self, row: &Row, first_form: usize, rows: &Rows<'_>) -> Option<()> {
        let templates = |form: &Form| &rows.shapes[usize::from(form.shape)].templates;
        let revision = (!row.revised.is_empty()).then_some("another signature in an edition");
        if let Some(what) =
            row.forms.iter().find_map(|it| obstacle(it, rows.shape(it))).or(revision)
        {
            let mut slots = row.forms.iter().flat_map(|form| rows.shape(form).slots);
            let needs_phrase = |kind| match kind {
                Kind::Number { number } => number.mapping.is_some_and(|it| {
                    it.set.is_some() || !it.names.is_empty() || it.is_address || it.is_in_region
                }),
                _ => false,
            };
            if row.forms.iter().any(|it| !templates(it).is_empty())
                || slots.any(|it| needs_phrase(it.kind))
            {
                let message = format!("`{}` has {what}, which a template cannot hold", row.name);
                self.cx.report.error(row.name.span(), message);
            }
            return None;
        }
        for (index, form) in (first_form..).zip(&row.forms) {
            let usual =
                templates(form).is_empty().then(|| Template::usual(rows.shape(form), &row.name));
            for Template { text, follows_mnemonic, is_printed } in
                usual.as_ref().unwrap_or(templates(form))
            {
                let after = |name: &Name| text.with(&format!("{name} {text}"));
                let own = if *follows_mnemonic { after(&row.name) } else { text.clone() };
                let reading = self.add_form(&own, index);
                self.forms[index].1.extend(reading.filter(|_| *is_printed));
                for alias in row.aliases.iter().filter(|_| *follows_mnemonic) {
                    self.add_form(&after(alias), index);
                }
            }
        }
        Some(())
    }

    fn add_form(&mut self, template: &Name, form: usize) -> Option<u16> {
        let (phrase, holes, names) = self.pattern(template)?;
        let (slots, report) = (self.forms[form].0.slots, self.cx.report);
        if let Some(name) = names.keys().find(|&name| !slots.iter().any(|slot| slot.name == name)) {
            let hint = suggestion(name, slots.iter().map(|slot| slot.name));
            return report
                .fail(template.span(), format!("the signature has no operand `{name}`{hint}"));
        }
        if let Some(slot) =
            slots.iter().find(|it| !names.contains_key(it.name) && !may_be_left_out(it))
        {
            let message = format!("`{template}` lacks `{{{}}}`, which is not optional", slot.name);
            return report.fail(template.span(), message);
        }
        let places = slots.iter().map(|slot| names.get(slot.name).copied()).keep_all();
        let action = Action::Form { form: form as u16, holes: places };
        self.add_reading(template, Reading { phrase, holes, guards: &[], action })
    }

    fn split(&self, template: &Name) -> Option<Split> {
        let split = Split::of(template.get_ref(), self.isa, &self.dialect);
        split.map_err(|message| self.cx.report.error(template.span(), message)).ok()
    }

    /// The phrase that `template` is a pattern of, what its holes demand, and the hole of each name.
    fn pattern(
        &mut self,
        template: &Name,
    ) -> Option<(u16, &'static [Demand], IndexMap<String, u8>)> {
        let split = self.split(template)?;
        if split.tokens.first().is_none_or(|first| first.starts_with(['.', '#'])) {
            let message = "an instruction is not empty, and does not start with `.` or `#`";
            return self.cx.report.fail(template.span(), message);
        }
        let (mut names, mut demands) = (IndexMap::new(), Vec::new());
        for (own, filler) in (0..).zip(&split.fillers) {
            demands.push(match filler {
                Filler::Constant(constant) => Demand::Only { constant },
                Filler::Named { part: Some(part), .. } => {
                    let message =
                        format!("`{}` is a part, which a line brings itself", part.text[0]);
                    return self.cx.report.fail(template.span(), message);
                }
                Filler::Named { name, .. } => match *names.entry(name.clone()).or_insert(own) {
                    hole if hole == own => Demand::Any,
                    hole => Demand::Same { hole },
                },
            });
        }
        let entry = self.phrases.entry(split.tokens.clone());
        let phrase = entry.index() as u16;
        entry.or_insert(Entry { split, readings: Vec::new(), aliases: Vec::new() });
        Some((phrase, demands.keep_all(), names))
    }

    fn add_reading(&mut self, template: &Name, reading: Reading) -> Option<u16> {
        if self.readings.len().max(self.phrases.len()) >= MAX_COUNT {
            let message = format!("an instruction set has at most {MAX_COUNT} templates");
            return self.cx.report.fail(template.span(), message);
        }
        let index = self.readings.len() as u16;
        self.phrases[usize::from(reading.phrase)].readings.push(index);
        self.readings.push(reading);
        Some(index)
    }

    fn finish(mut self) -> Phrasebook {
        self.gather_sorts();
        self.order_readings();
        let mut groups = self.groups();
        let mut is_contested = vec![false; self.phrases.len()];
        for (head, group) in &groups {
            let contested = head.is_none() || group.iter().any(|&it| self.may_be_mistaken(it));
            group.iter().for_each(|&phrase| is_contested[usize::from(phrase)] = contested);
        }
        let headless = groups.shift_remove(&None).unwrap_or_default().keep_all();
        let phrases =
            self.phrases.into_values().zip(is_contested).map(|(it, is_contested)| Phrase {
                pieces: it.split.pieces.keep_all(),
                readings: it.readings.keep_all(),
                aliases: it.aliases.keep_all(),
                is_contested,
            });
        let names: IndexSet<_> = self.forms.iter().flat_map(|(shape, _)| shape.names).collect();
        Phrasebook {
            dialect: self.dialect,
            heads: name_table(groups.keys().flatten().map(String::as_str)),
            by_head: groups.into_values().map(KeepAll::keep_all).keep_all(),
            headless,
            phrases: phrases.keep_all(),
            readings: self.readings.keep_all(),
            of_forms: self.forms.into_iter().map(|(_, readings)| readings.keep_all()).keep_all(),
            form_names: names.keep_all(),
        }
    }
}

/// The hole that `given` takes its value from.
fn hole_of(given: &Given) -> Option<u8> {
    match *given {
        Given::Hole { hole, .. } => Some(hole),
        _ => None,
    }
}
