//! Gathers the resolved rows into the tables of an `Isa`.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};

use super::Resolver;
use super::model::{Form, Isa};
use super::rows::Rows;
use super::tree::{Candidate, Tree};
use crate::emit::{self, Bytes, Packed, Short};
use crate::name_table::NameTable;
use crate::report::Name;

impl Resolver<'_> {
    pub fn tables(&mut self, rows: &Rows<'_>) -> Option<Isa> {
        let forms: Vec<_> = rows.rows.iter().flat_map(|row| row.forms.iter().cloned()).collect();
        let mnemonics = self.mnemonics(rows);
        let tree = self.tree(rows, &forms);
        if [forms.len(), tree.nodes.len(), rows.shapes.len()]
            .iter()
            .any(|&count| count > u16::MAX.into())
        {
            let (name, _) = self.schema.processors.entries.first()?;
            return self
                .report
                .fail(name.span(), "this instruction set is too large for 16-bit tables");
        }
        for (name, register) in &self.registers.names {
            self.words.entry(name.clone()).or_default().register = Some(register.clone());
        }
        for (written, printed) in &self.kinds.words {
            let meaning = self.words.entry(written.clone()).or_default();
            meaning.operand = Some(printed.clone());
            meaning.reads = self.kinds.reads.get(printed).cloned();
        }
        let mut formats: Vec<_> = self.format_tables.values().cloned().collect();
        formats.sort_by_key(|format| Reverse(format.mask.count_ones()));
        let (row_table, files) = self.row_table(rows);
        Some(Isa {
            word_size: formats.iter().map(|format| format.size).min().unwrap_or(1),
            mnemonics: NameTable::new(mnemonics.keys().map(|name| name.get_ref().as_str())),
            rows: row_table,
            aliases: mnemonics.values().skip(rows.rows.len()).copied().collect(),
            suffixes: self.suffixes.iter().cloned().map(Short).collect(),
            tree: Bytes(tree.nodes.concat()),
            candidates: Packed(tree.candidates.into_iter().flat_map(u16::to_le_bytes).collect()),
            formats,
            behaviours: self.behaviours.values().cloned().collect(),
            register_files: self.registers.files.values().cloned().collect(),
            prefixes: self.registers.prefixes.clone(),
            words: NameTable::new(self.words.keys().map(String::as_str)),
            meanings: emit::Rows(self.words.values().cloned().collect()),
            joiner: self.schema.pairs.entries.values().next().map(|pair| pair.joiner.to_string()),
            warnings: self.warnings(rows),
            files,
            layouts: self.layouts.immediates().cloned().collect(),
            records: self.layouts.records().cloned().collect(),
            code_object: None,
            high_bits: None,
            pipeline: None,
            ir: None,
        })
    }

    /// The row of each printed name, then of each alias.
    fn mnemonics<'r>(&mut self, rows: &'r Rows<'_>) -> IndexMap<&'r Name, u16> {
        let numbered = || (0..).zip(&rows.rows);
        let printed = numbered().map(|(index, row)| (&row.name, index));
        let aliases =
            numbered().flat_map(|(index, row)| row.aliases.iter().map(move |alias| (alias, index)));
        let mut mnemonics = IndexMap::new();
        for (name, row) in printed.chain(aliases) {
            let text = name.get_ref();
            let is_name_character =
                |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || "_.".contains(it);
            if !text.starts_with(|it: char| it.is_ascii_lowercase())
                || !text.chars().all(is_name_character)
            {
                self.report.error(name.span(), format!("`{name}`: a mnemonic is a lower-case letter, then letters, digits, `_` and `.`"));
            } else if mnemonics.insert(name, row).is_some() {
                self.report
                    .error(name.span(), format!("`{name}` already spells another instruction"));
            }
        }
        mnemonics
    }

    fn tree(&mut self, rows: &Rows<'_>, forms: &[Form]) -> Tree {
        let candidate = |(index, form): (u16, _)| {
            let form: &Form = form;
            Candidate { index, form, shape: &rows.shapes[usize::from(form.shape)].by_mode[0] }
        };
        let tree = Tree::new(
            (0..=u16::MAX).zip(forms).map(candidate).filter(|it| !it.shape.is_input_only).collect(),
        );
        let needs =
            |form: u16| rows.shapes[usize::from(forms[usize::from(form)].shape)].by_mode[0].needs;
        // Two forms may have the same bits if no processor has both.
        let meet =
            |&&(a, b): &&_| self.lacks.iter().any(|lacks| lacks & (needs(a) | needs(b)) == 0);
        for &(later, earlier) in tree.ambiguities.iter().filter(meet) {
            let [later, earlier] = [later, earlier]
                .map(|form| &rows.rows[usize::from(forms[usize::from(form)].row)].name);
            let other = if later == earlier {
                "another form of itself".into()
            } else {
                format!("`{earlier}`")
            };
            self.report.error(later.span(), format!("`{later}` matches the same bits as {other}"));
        }
        tree
    }

    /// The rows as `isaform::table::Isa::row` reads them, and the files that they come from.
    fn row_table(&self, rows: &Rows<'_>) -> (Packed, Vec<String>) {
        let mut files = IndexSet::new();
        let mut end_form = 0;
        let table = rows.rows.iter().flat_map(|row| {
            let place = self.report.place(row.name.span().start);
            let first_form = end_form;
            end_form += row.forms.len() as u16;
            let file = files.insert_full(place.file).0 as u16;
            let line = place.line.try_into().unwrap_or(u16::MAX);
            [first_form, end_form, row.behaviour as u16, file, line].map(u16::to_le_bytes).concat()
        });
        (Packed(table.collect()), files.into_iter().collect())
    }
}
