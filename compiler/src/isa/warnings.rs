//! `[warnings]`: instructions that assemble, but that the hardware may not run as they read.

use isaform_core::table::{Condition, FormWarning, Lazy, Warnings};

use super::Context;
use super::formats::Format;
use super::rows::Rows;
use super::schema::{self, Assignments};
use super::values::Values;
use crate::keep::{Keep, KeepAll, shared};
use crate::report::Name;

/// After an operand's name, it stands for the bit that picks the operand's half.
const HALF: &str = ".half";

impl Context<'_> {
    pub fn warnings(self, rows: &Rows<'_>) -> Warnings {
        let (mut of_forms, mut of_words) = (Vec::new(), Vec::new());
        for (name, warning) in &self.schema.warnings.entries {
            let before = of_forms.len();
            self.add_form_warnings(warning, rows, &mut of_forms);
            for word in &warning.words {
                if !self.kinds.words.values().any(|printed| printed == word.get_ref()) {
                    self.report.error(word.span(), format!("no operand is printed as `{word}`"));
                }
                of_words.push((word.keep(), warning.message.keep()));
            }
            if of_forms.len() == before && warning.words.is_empty() {
                self.report.error(name.span(), "this warning applies to no instruction");
            }
        }
        of_forms.sort_by_key(|warning| warning.form);
        let mut forms = vec![0; rows.forms().count().div_ceil(8)];
        for warning in &of_forms {
            forms[usize::from(warning.form / 8)] |= 1 << (warning.form % 8);
        }
        Warnings {
            forms: forms.keep_all(),
            of_forms: Lazy::ready(shared(of_forms.keep_all())),
            of_words: of_words.keep_all(),
        }
    }

    fn add_form_warnings(
        self,
        warning: &schema::Warning,
        rows: &Rows<'_>,
        all: &mut Vec<FormWarning>,
    ) {
        for name in &warning.instructions {
            if !rows.rows.iter().any(|row| row.name == *name) {
                self.report.unknown::<()>(
                    "instruction",
                    name,
                    rows.rows.iter().map(|row| &row.name),
                );
            }
        }
        for name in &warning.formats {
            self.schema.formats.find(name, self.report);
        }
        let always = [Assignments::new()];
        let cases = if warning.when.is_empty() { &always } else { warning.when.as_slice() };
        for (index, (row, form)) in rows.forms().enumerate() {
            if !warning.instructions.contains(&row.name) {
                continue;
            }
            let format = rows.shape(form).format.name;
            let is_listed = warning.formats.iter().any(|it| it.get_ref() == format);
            for case in cases.iter().filter(|_| is_listed || warning.formats.is_empty()) {
                let when = case.iter().map(|it| self.warning_condition(&self.formats[format], it));
                let Some(when) = when.collect::<Option<Vec<_>>>() else { continue };
                all.push(FormWarning {
                    form: index as u16,
                    when: when.keep_all(),
                    message: warning.message.keep(),
                });
            }
        }
    }

    /// Where a format has no bit for an operand's half, that counts as a bit that is 0.
    fn warning_condition(
        self,
        format: &Format,
        (name, values): (&Name, &Values),
    ) -> Option<Condition> {
        let operand = name.get_ref().strip_suffix(HALF).and_then(|it| format.operands.get(it));
        let Some(operand) = operand else { return format.condition(name, values, self.report) };
        let values = values.0.iter().map(|&(first, last)| (first as u64, last as u64));
        Some(Condition { field: operand.half.unwrap_or_default(), values: values.keep_all() })
    }
}
