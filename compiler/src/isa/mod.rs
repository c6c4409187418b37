//! Resolves and checks the instruction set of a folder.
//!
//! Registers, operand kinds and formats stand alone. A signature laid over a format is a draft; a
//! draft with its rules is a shape; a shape with an opcode is a form.

mod codes;
mod dialect;
mod editions;
mod effects;
mod formats;
mod ir;
mod kinds;
mod modifiers;
mod numbers;
mod operands;
mod phrases;
mod pipeline;
mod prechecks;
mod processors;
mod proof;
mod registers;
mod rivals;
mod rows;
mod schema;
mod semantics;
mod series;
mod shapes;
mod signatures;
mod tables;
mod timings;
mod tree;
mod values;
mod warnings;
mod widths;

use indexmap::IndexMap;
use isaform_core::table::{Isa, Lazy, Short};

pub use self::processors::Processor;
use self::rows::Rows;
use self::schema::Schema;
use crate::folder::Folder;
use crate::keep::shared;
use crate::layout::Layouts;
use crate::report::Report;

/// The most modes, and the most editions. Each multiplies the tables.
const MAX_VARIANTS: usize = 8;

/// The parts of a folder that stand alone, which all that follows looks things up in.
#[derive(Clone, Copy)]
struct Context<'a> {
    schema: &'a Schema,
    layouts: &'a Layouts,
    registers: &'a registers::Registers,
    kinds: &'a kinds::Kinds,
    formats: &'a IndexMap<String, formats::Format>,
    report: &'a Report,
}

/// The processors of `folder`, if it names any.
pub fn resolve(folder: &mut Folder, layouts: &Layouts, report: &Report) -> Option<Vec<Processor>> {
    let has_processors = folder.has("processors");
    let schema = Schema::take(folder, report);
    let editions: Vec<_> = schema.editions.entries.keys().collect();
    let code_object = crate::code_object::resolve(folder, &editions, schema.byte_order, report);
    let high_bits = crate::high_bits::resolve(folder, report);
    let pipeline = pipeline::PipelineDef::take(folder, report);
    let ir: Option<ir::IrDef> = folder.value("ir", report);
    let semantics: Option<semantics::SemanticsDef> = folder.value("semantics", report);
    if !has_processors {
        let family = schema.instructions.keys().next()?;
        return report
            .fail(family.span(), "a folder with instructions needs a `[processors]` table");
    }
    let ir = ir.map(|ir| ir.resolve(&schema, report));
    let registers = registers::Registers::resolve(&schema, report);
    let kinds = kinds::Kinds::resolve(&schema, &registers, report);
    let formats = formats::resolve(&schema, report);
    let cx = Context {
        schema: &schema,
        layouts,
        registers: &registers,
        kinds: &kinds,
        formats: &formats,
        report,
    };
    cx.check_limits()?;
    cx.check_references();
    let rows = Rows::resolve(cx);
    let forms = cx.form_tables(&rows);
    let pipeline = pipeline.resolve(cx, &rows).map(|it| shared(Lazy::ready(it)));
    let ir = ir.map(|it| shared(Lazy::ready(it)));
    let (table, lines) = semantics.as_ref().map(|it| it.resolve(cx, &rows, &folder.name)).unzip();
    let table = table.map(|it| shared(Lazy::ready(shared(it))));
    let isa = Isa { high_bits, pipeline, ir, semantics: table, ..cx.tables(&rows, folder)? };
    let isa = Isa { phrasebook: cx.phrasebook(&isa, &rows, code_object), ..isa };
    let processors = processors::resolve(cx, isa, code_object, &forms, &rows.shapes);
    // The codec trusts its tables, so it cannot be run on faulty ones.
    if report.is_clean() {
        proof::prove(cx, &rows, &processors);
        if let Some((semantics, lines)) = semantics.as_ref().zip(lines) {
            processors.iter().for_each(|it| _ = semantics.check(&lines, it.usual(), report));
        }
    }
    Some(processors)
}

impl Context<'_> {
    fn check_limits(self) -> Option<()> {
        let schema = self.schema;
        let extra =
            schema.modes.get(MAX_VARIANTS).or(schema.editions.entries.keys().nth(MAX_VARIANTS));
        if let Some(name) = extra {
            let message = format!("there are at most {MAX_VARIANTS} modes, and as many editions");
            return self.report.fail(name.span(), message);
        }
        let is_too_wide = |bits: Option<u8>| bits.is_some_and(|bits| !(1..=64).contains(&bits));
        let mut types = schema.types.entries.iter();
        match types.find(|(_, it)| is_too_wide(it.bits) || is_too_wide(it.range)) {
            Some((name, _)) => self.report.fail(name.span(), "`bits` and `range` are 1 to 64"),
            None => Some(()),
        }
    }

    /// Checks the names that nothing else would look up.
    fn check_references(self) {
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
            for half in format.modifiers.values().flat_map(|it| &it.halves) {
                format.find_operand(half, self.report);
            }
        }
    }
}
