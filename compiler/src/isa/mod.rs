//! Resolves and checks the instruction set of a folder.
//!
//! Registers, operand kinds and formats stand alone. A signature laid over a format is a draft; a
//! draft with its rules is a shape; a shape with an opcode is a form.

mod codes;
mod editions;
mod effects;
mod expand;
mod formats;
mod ir;
mod kinds;
mod model;
mod modifiers;
mod operands;
mod pipeline;
mod registers;
mod rows;
mod schema;
mod screens;
mod shapes;
mod signatures;
mod tables;
mod tree;
mod values;
mod warnings;
mod widths;

use std::cmp::Reverse;
use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use self::model::{Behaviour, Codes, Isa, ModifierSlot, Number, Shape, WordMeaning};
use self::schema::Schema;
use crate::emit::{Shared, SharedBytes, Short};
use crate::layout::Layouts;
use crate::load::Folder;
use crate::report::Report;

/// A checked instruction set.
pub struct InstructionSet {
    isa: Shared<Isa>,
    /// For each mode, every shape.
    shapes: Vec<Vec<Shared<Shape>>>,
    /// For each edition, every form.
    forms: Vec<SharedBytes>,
    mnemonics: Vec<String>,
    /// For each processor, a bit for each feature that it lacks.
    lacks: Vec<u16>,
    schema: Schema,
}

/// What is needed, and what is remembered, while one folder is resolved.
struct Resolver<'a> {
    schema: &'a Schema,
    layouts: &'a Layouts,
    registers: &'a registers::Registers,
    kinds: &'a kinds::Kinds,
    formats: &'a IndexMap<String, formats::Format>,
    /// Longest first.
    suffixes: Vec<String>,
    lacks: &'a [u16],
    report: &'a mut Report,

    words: IndexMap<String, WordMeaning>,
    codes: HashMap<codes::Narrowing, Shared<Codes>>,
    numbers: HashMap<String, Shared<Number>>,
    /// By format, text and mode.
    operands: HashMap<(String, String, usize), operands::Operand>,
    modifiers: HashMap<modifiers::Key, Option<Shared<ModifierSlot>>>,
    format_tables: IndexMap<String, Shared<model::Format>>,
    screens: screens::Screens,
    /// By effects and role.
    behaviours: IndexMap<(Vec<String>, Option<String>), Shared<Behaviour>>,
}

/// The instruction set of `folder`, if it names any processor.
pub fn resolve(
    folder: &mut Folder,
    layouts: &Layouts,
    report: &mut Report,
) -> Option<InstructionSet> {
    let has_processors = folder.has("processors");
    let schema = Schema::take(folder, report);
    let editions: Vec<_> = schema.editions.entries.keys().collect();
    let code_object = crate::code_object::resolve(folder, &editions, report);
    let high_bits = crate::high_bits::resolve(folder, report);
    let pipeline = pipeline::PipelineDef::take(folder, report);
    let ir: Option<ir::IrDef> = folder.value("ir", report);
    if !has_processors {
        let family = schema.instructions.keys().next()?;
        return report
            .fail(family.span(), "a folder with instructions needs a `[processors]` table");
    }
    let ir = ir.map(|ir| ir.resolve(&schema, report));
    let registers = registers::Registers::resolve(&schema, report);
    let kinds = kinds::Kinds::resolve(&schema, &registers, report);
    let formats = formats::resolve(&schema, report);
    let encodings = schema.families.entries.values().flat_map(|family| &family.encodings);
    let mut suffixes: Vec<_> = encodings
        .filter_map(|it| it.get_ref().suffix.clone())
        .collect::<IndexSet<_>>()
        .into_iter()
        .collect();
    suffixes.sort_by_key(|suffix| Reverse(suffix.len()));
    let processors = schema.processors.entries.values();
    let lacks: Vec<_> = processors.map(|it| schema.feature_set(&it.lacks, report)).collect();

    let mut resolver = Resolver {
        schema: &schema,
        layouts,
        registers: &registers,
        kinds: &kinds,
        formats: &formats,
        suffixes,
        lacks: &lacks,
        report,
        words: IndexMap::new(),
        codes: HashMap::new(),
        numbers: HashMap::new(),
        operands: HashMap::new(),
        modifiers: HashMap::new(),
        format_tables: IndexMap::new(),
        screens: screens::Screens::default(),
        behaviours: IndexMap::new(),
    };
    resolver.check_references();
    let rows = resolver.rows();
    let forms = resolver.form_tables(&rows);
    let pipeline = pipeline.resolve(&mut resolver, &rows);
    let isa = Shared::new(Isa { code_object, high_bits, pipeline, ir, ..resolver.tables(&rows)? });
    let modes = 0..schema.modes.len().max(1);
    let shapes =
        modes.map(|mode| rows.shapes.iter().map(|it| it.by_mode[mode].clone()).collect()).collect();
    let mnemonics = rows.rows.iter().map(|row| row.name.to_string()).collect();
    Some(InstructionSet { isa, shapes, forms, mnemonics, lacks, schema })
}

impl Resolver<'_> {
    /// Checks the names that nothing else would look up.
    fn check_references(&mut self) {
        let schema = self.schema;
        for edition in schema.processors.entries.values().filter_map(|it| it.since.as_ref()) {
            schema.editions.find(edition, self.report);
        }
        for group in schema.classes.entries.values() {
            self.kinds.classes(group, schema, self.report);
        }
        for encoding in schema.families.entries.values().flat_map(|family| &family.encodings) {
            let is_short = |it: &String| (1..=Short::CAPACITY).contains(&it.len()) && it.is_ascii();
            if !encoding.get_ref().suffix.as_ref().is_none_or(is_short) {
                self.report.error(encoding.span(), "a suffix is one to eight ASCII characters");
            }
        }
        for pair in schema.pairs.entries.values() {
            schema.formats.find(&pair.first, self.report);
            schema.formats.find(&pair.second, self.report);
            if schema.pairs.entries.values().any(|other| other.joiner != pair.joiner)
                || pair.joiner.get_ref().is_empty()
            {
                self.report
                    .error(pair.joiner.span(), "all pairs need one joiner, which is not empty");
            }
        }
        for format in self.formats.values() {
            for half in format
                .modifiers
                .values()
                .flat_map(|it| &it.halves)
                .filter(|it| !format.operands.contains_key(*it))
            {
                self.report.error(
                    half.span(),
                    format!("the format `{}` has no operand `{half}`", format.name),
                );
            }
        }
    }
}
