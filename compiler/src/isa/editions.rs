//! `[editions]`: other encodings for the same text, such as a later assembler chose.
//!
//! Editions share rows and the decoding tree. Each has its own table of forms.

use isaform_core::table::{Form, Packed};

use super::Context;
use super::formats::Setting;
use super::rows::Rows;
use super::schema::Edition;
use crate::keep::KeepAll;

/// The usual value of some unowned bits of a format.
struct Fill {
    format: &'static str,
    /// It is for the forms that own none of these bits.
    absent: u128,
    fill: Setting,
}

impl Context<'_> {
    /// The table of forms of each edition, or the only one if there are no editions.
    pub fn form_tables(self, rows: &Rows<'_>) -> Vec<Packed<24>> {
        let (plain, editions) = (Edition::default(), &self.schema.editions.entries);
        let mut tables = Vec::<Packed<24>>::new();
        for (index, edition) in
            editions.values().chain(editions.is_empty().then_some(&plain)).enumerate()
        {
            // Editions that agree are known by the address of their table.
            let table = self.form_table(index, edition, rows);
            let earlier = tables.iter().copied().find(|earlier| earlier.0 == table);
            tables.push(earlier.unwrap_or_else(|| Packed(table.keep_all())));
        }
        tables
    }

    fn form_table(self, index: usize, edition: &Edition, rows: &Rows<'_>) -> Vec<[u8; 24]> {
        let is_row = |name| self.schema.instructions.values().any(|it| it.contains_key(name));
        for name in edition.signatures.keys().filter(|&name| !is_row(name)) {
            self.report.unknown::<()>("instruction", name, rows.rows.iter().map(|row| &row.name));
        }
        let limited = edition.fill_without.iter().map(|(operand, fill)| (Some(operand), fill));
        let fills = [(None, &edition.fill)].into_iter().chain(limited);
        let fills = fills.flat_map(|(absent, fill)| fill.iter().map(move |it| (absent, it)));
        let fills = fills.filter_map(|(absent, (name, values))| {
            self.schema.formats.find(name, self.report)?;
            let format = self.formats.get(name.get_ref())?;
            let absent = absent.map(|operand| (operand.clone(), 0)).into_iter().collect();
            let [absent, fill] = [&absent, values].map(|it| format.setting(it, self.report));
            Some(Fill { format: format.name, absent: absent.mask, fill })
        });
        let fills: Vec<_> = fills.collect();
        let refilled = |form: &Form| {
            let shape = rows.shape(form);
            let cases = shape.slots.iter().flat_map(|slot| slot.cases());
            let owned = cases.fold(shape.owned, |all, slot| all | slot.owned() | slot.half.mask());
            let mut usual = Setting { mask: u128::MAX, bits: form.bits };
            let applies = |it: &&Fill| it.format == shape.format.name && it.absent & owned == 0;
            for Fill { fill, .. } in fills.iter().filter(applies) {
                usual.set(Setting { mask: fill.mask & !owned, ..*fill });
            }
            let mut form = *form;
            form.bits = usual.bits;
            form.pack()
        };
        let forms = rows.rows.iter().flat_map(|row| row.revised.get(&index).unwrap_or(&row.forms));
        forms.map(refilled).collect()
    }
}

/// Whether the decoding tree, which is built for the `usual` forms, finds the `revised` ones too.
pub fn decode_alike(usual: &[Form], revised: &[Form], rows: &Rows<'_>) -> bool {
    let identity = |form: &Form| {
        let shape = rows.shape(form);
        (shape.fixed, form.bits & shape.fixed, shape.is_input_only)
    };
    usual.iter().map(identity).eq(revised.iter().map(identity))
}
