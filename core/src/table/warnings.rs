//! Instructions that assemble, but that the hardware may not run as they read.

use macro_rules_attribute::derive;

use super::stored::Store;
use super::{Condition, Lazy};

#[derive(Debug, Store!)]
pub struct Warnings {
    /// A bit for each form, set if `of_forms` has it.
    pub forms: &'static [u8],
    /// Sorted by form.
    pub of_forms: Lazy<&'static [FormWarning]>,
    /// Operands that are words, each with its message.
    pub of_words: &'static [(&'static str, &'static str)],
}

#[derive(Debug, Store!)]
pub struct FormWarning {
    pub form: u16,
    /// All of these hold.
    pub when: &'static [Condition],
    pub message: &'static str,
}

impl Warnings {
    #[inline(always)]
    pub fn of_form(&self, form: u16, bits: u128) -> Option<&'static str> {
        if self.forms[usize::from(form / 8)] >> (form % 8) & 1 == 0 {
            return None;
        }
        let first = self.of_forms.partition_point(|it| it.form < form);
        let own = self.of_forms[first..].iter().take_while(|it| it.form == form);
        own.filter(|it| it.when.iter().all(|when| when.holds(bits))).map(|it| it.message).next()
    }

    pub fn of_word(&self, word: &str) -> Option<&'static str> {
        self.of_words.iter().find(|it| it.0 == word).map(|it| it.1)
    }
}
