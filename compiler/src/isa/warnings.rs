//! `[warnings]`: instructions that assemble, but that the hardware may not run as they read.

use super::Resolver;
use super::formats::Format;
use super::model::Condition;
use super::rows::Rows;
use super::schema::{self, Assignments};
use super::values::Values;
use crate::emit::{Bytes, mirror};
use crate::report::Name;

/// After an operand's name, it stands for the bit that picks the operand's half.
const HALF: &str = ".half";

mirror! {
    #[derive(Default)]
    struct Warnings { forms: Bytes, of_forms: Vec<FormWarning>, of_words: Vec<(String, String)> }

    struct FormWarning { form: u16, when: Vec<Condition>, message: String }
}

impl Resolver<'_> {
    pub fn warnings(&mut self, rows: &Rows<'_>) -> Warnings {
        let mut warnings = Warnings::default();
        for (name, warning) in &self.schema.warnings.entries {
            let before = warnings.of_forms.len();
            self.add_form_warnings(warning, rows, &mut warnings.of_forms);
            for word in &warning.words {
                if !self.kinds.words.values().any(|printed| printed == word.get_ref()) {
                    self.report.error(word.span(), format!("no operand is printed as `{word}`"));
                }
                warnings.of_words.push((word.to_string(), warning.message.clone()));
            }
            if warnings.of_forms.len() == before && warning.words.is_empty() {
                self.report.error(name.span(), "this warning applies to no instruction");
            }
        }
        let forms: usize = rows.rows.iter().map(|row| row.forms.len()).sum();
        warnings.forms = Bytes(vec![0; forms.div_ceil(8)]);
        for warning in &warnings.of_forms {
            warnings.forms.0[usize::from(warning.form / 8)] |= 1 << (warning.form % 8);
        }
        warnings
    }

    fn add_form_warnings(
        &mut self,
        warning: &schema::Warning,
        rows: &Rows<'_>,
        all: &mut Vec<FormWarning>,
    ) {
        for name in &warning.instructions {
            if !rows.rows.iter().any(|row| row.name == *name) {
                self.report.error(name.span(), format!("no instruction is named `{name}`"));
            }
        }
        for name in &warning.formats {
            self.schema.formats.find(name, self.report);
        }
        let always = [Assignments::new()];
        let cases = if warning.when.is_empty() { &always } else { warning.when.as_slice() };
        let forms = rows.rows.iter().flat_map(|row| row.forms.iter().map(move |form| (row, form)));
        for (index, (row, form)) in forms.enumerate() {
            if !warning.instructions.contains(&row.name) {
                continue;
            }
            let format = &rows.shapes[usize::from(form.shape)].by_mode[0].format.name;
            let is_listed = warning.formats.iter().any(|it| it.get_ref() == format);
            for case in cases.iter().filter(|_| is_listed || warning.formats.is_empty()) {
                let when = case.iter().map(|it| self.warning_condition(&self.formats[format], it));
                let Some(when) = when.collect() else { continue };
                all.push(FormWarning {
                    form: index as u16,
                    when,
                    message: warning.message.clone(),
                });
            }
        }
    }

    /// Where a format has no bit for an operand's half, that counts as a bit that is 0.
    fn warning_condition(
        &mut self,
        format: &Format,
        (name, values): (&Name, &Values),
    ) -> Option<Condition> {
        let operand = name.get_ref().strip_suffix(HALF).and_then(|it| format.operands.get(it));
        let Some(operand) = operand else { return self.condition(format, name, values) };
        let values = values.0.iter().map(|&(first, last)| (first as u64, last as u64));
        Some(Condition {
            field: operand.half.clone().unwrap_or_default(),
            values: values.collect(),
        })
    }
}
