//! Gathers the resolved rows into the tables of an `Isa`.

use indexmap::{IndexMap, IndexSet};
use isaform_core::table::{
    ByteOrder, Format, HEAD_SIZE, Isa, Lazy, Node, Override, Packed, Row, WordMeaning,
};

use super::Context;
use super::registers::short;
use super::rows::{MAX_COUNT, Rows};
use super::tree::{Candidate, Tree};
use crate::folder::Folder;
use crate::hashes::name_table;
use crate::keep::{Keep, KeepAll, shared};
use crate::report::{Name, Span};

impl Context<'_> {
    pub fn tables(self, rows: &Rows<'_>, folder: &Folder) -> Option<Isa> {
        let mnemonics = self.mnemonics(rows);
        let tree = self.tree(rows)?;
        let (words, formats) = (self.words(rows), rows.shaper.formats());
        let mut places = Places { cx: self, files: IndexSet::new() };
        Some(Isa {
            word_size: formats.iter().map(|format| format.size).min().unwrap_or(1),
            byte_order: self.schema.byte_order,
            mnemonics: name_table(mnemonics.keys().map(AsRef::as_ref)),
            rows: places.rows(rows),
            overrides: places.overrides(rows, folder),
            files: places.files.keep_all(),
            aliases: mnemonics.values().skip(rows.rows.len()).copied().keep_all(),
            suffixes: rows.suffixes.iter().map(short).keep_all(),
            tree: Packed(tree.nodes.into_iter().map(Node::pack).keep_all()),
            candidates: Packed(tree.candidates.into_iter().map(u16::to_le_bytes).keep_all()),
            formats: Lazy::ready(shared(formats)),
            behaviours: rows.behaviours.all().iter().map(|it| Lazy::ready(*it)).keep_all(),
            register_files: self.registers.files.values().copied().keep_all(),
            prefixes: self.registers.prefixes.clone().keep_all(),
            words: name_table(words.keys().copied()),
            meanings: Lazy::ready(shared(words.into_values().keep_all())),
            joiner: self.schema.pairs.entries.values().next().map(|pair| pair.joiner.keep()),
            warnings: self.warnings(rows),
            layouts: self.layouts.immediates.iter().map(|it| it.layout).keep_all(),
            constants: self
                .layouts
                .immediates
                .iter()
                .flat_map(|it| it.layout.constants())
                .keep_all(),
            records: self.layouts.records.iter().map(|it| it.layout).keep_all(),
            high_bits: None,
            pipeline: None,
            ir: None,
            semantics: None,
            phrasebook: None,
            turned_unit: self.turned_unit(formats)?,
        })
    }

    /// The size of the units whose bytes are turned round in memory, or 0.
    fn turned_unit(self, formats: &[&Format]) -> Option<u8> {
        let (written, shortest) =
            (self.schema.unit.as_ref(), formats.iter().map(|it| it.size).min());
        if let Some(unit) = written.filter(|it| ![8, 16, 32, 64].contains(it.get_ref())) {
            return self.report.fail(unit.span(), "a unit has 8, 16, 32 or 64 bits");
        }
        let unit = written.map(|bits| bits.get_ref() / 8).or(shortest).unwrap_or(1);
        let is_big = self.schema.byte_order == ByteOrder::Big;
        for format in formats.iter().filter(|_| is_big || written.is_some()) {
            let fault = match format.size {
                size if !size.is_multiple_of(unit) || usize::from(size) > HEAD_SIZE => {
                    "is not made of whole units"
                }
                _ if is_big && format.literals.iter().any(|&(_, size)| size != unit) => {
                    "is big-endian, so its literal must be one unit"
                }
                _ => continue,
            };
            let (name, _) = self.schema.formats.entries.get_key_value(format.name)?;
            self.report.error(name.span(), format!("`{name}` {fault} of {} bits", 8 * unit));
        }
        Some(if is_big && unit > 1 { unit } else { 0 })
    }

    /// What each name that an operand or a modifier uses can stand for.
    fn words(self, rows: &Rows<'_>) -> IndexMap<&'static str, WordMeaning> {
        let mut words = rows.drafter.modifiers.words.clone();
        for (name, &register) in &self.registers.names {
            words.entry(name.keep()).or_default().register = Some(register);
        }
        for (written, printed) in &self.kinds.words {
            let meaning = words.entry(written.keep()).or_default();
            meaning.operand = Some(printed.keep());
            meaning.reads = self.kinds.reads.get(printed).copied();
        }
        words
    }

    /// The row of each printed name, then of each alias.
    fn mnemonics<'r>(self, rows: &'r Rows<'_>) -> IndexMap<&'r Name, u16> {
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

    fn tree(self, rows: &Rows<'_>) -> Option<Tree> {
        let (names, forms): (Vec<_>, Vec<_>) =
            rows.forms().map(|(row, form)| (&row.name, form)).unzip();
        let candidates = (0..).zip(forms.iter().copied()).map(|(index, form)| Candidate {
            index,
            form,
            shape: rows.shape(form),
        });
        let tree = Tree::new(candidates.filter(|it| !it.shape.is_input_only).collect());
        let processors = self.schema.processors.entries.values();
        let lacks: Vec<_> =
            processors.map(|it| self.schema.feature_set(&it.lacks, self.report)).collect();
        let needs = |form: u16| rows.shape(forms[usize::from(form)]).needs;
        // Two forms may have the same bits if no processor has both.
        let meet = |&&(a, b): &&_| lacks.iter().any(|lacks| lacks & (needs(a) | needs(b)) == 0);
        for &(later, earlier) in tree.ambiguities.iter().filter(meet) {
            let [later, earlier] = [later, earlier].map(|form| names[usize::from(form)]);
            let other = if later == earlier {
                "another form of itself".into()
            } else {
                format!("`{earlier}`")
            };
            self.report.error(later.span(), format!("`{later}` matches the same bits as {other}"));
        }
        if let Some(name) = tree.crowded.map(|form| names[usize::from(form)]) {
            let message = format!("no bit that all fix tells `{name}` from 255 other forms");
            return self.report.fail(name.span(), message);
        }
        if tree.nodes.len() > MAX_COUNT {
            let message = "this instruction set is too large for 16-bit tables";
            return self.report.fail(self.schema.processors.entries.first()?.0.span(), message);
        }
        Some(tree)
    }
}

/// Says where rows are written, with files by number.
struct Places<'a> {
    cx: Context<'a>,
    files: IndexSet<&'static str>,
}

impl Places<'_> {
    fn file_and_line(&mut self, span: Span) -> (u16, u16) {
        let place = self.cx.report.files().place(span);
        (self.files.insert_full(place.file).0 as u16, place.line.try_into().unwrap_or(u16::MAX))
    }

    fn rows(&mut self, rows: &Rows<'_>) -> Packed<10> {
        let mut end_form = 0;
        let table = rows.rows.iter().map(|row| {
            let ((file, line), first_form) = (self.file_and_line(row.name.span()), end_form);
            end_form += row.forms.len() as u16;
            Row { first_form, end_form, behaviour: row.behaviour as u16, file, line }.pack()
        });
        Packed(table.keep_all())
    }

    fn overrides(&mut self, rows: &Rows<'_>, folder: &Folder) -> Lazy<&'static [Override]> {
        let mut overrides = Vec::new();
        for (row, written) in (0..).zip(&rows.rows) {
            for span in folder.overrides(&written.name) {
                let (file, line) = self.file_and_line(span.clone());
                overrides.push(Override { row, file, line });
            }
        }
        Lazy::ready(shared(overrides.keep_all()))
    }
}
