//! Makes an `Arch` of each processor, in each of its modes and editions.

use isaform_core::Arch;
use isaform_core::inst::{Link, Relatives};
use isaform_core::table::{Cell, CodeObject, Isa, Lazy, LazyList, Packed};

use super::Context;
use super::shapes::ModalShape;
use crate::keep::{Keep, KeepAll, shared};

/// A processor that does not know its relatives yet.
pub struct Processor {
    /// For each edition, the processor in each of its modes.
    pub editions: &'static [&'static [Arch]],
    relatives: &'static Cell<Relatives>,
}

impl Processor {
    pub fn usual(&self) -> &'static Arch {
        &self.editions[0][0]
    }

    /// `peers` are the processors that were compiled with it.
    pub fn link(self, peers: &'static [&'static Arch]) {
        self.relatives.get_or_init(|| shared(Relatives { editions: self.editions, peers }));
    }
}

/// `forms` has a table for each edition.
pub(super) fn resolve(
    Context { schema, report, .. }: Context<'_>,
    isa: Isa,
    code_object: Option<&'static CodeObject>,
    forms: &[Packed<24>],
    shapes: &[ModalShape],
) -> Vec<Processor> {
    let isa = shared(Lazy::ready(shared(isa)));
    let code_object = code_object.map(|it| shared(Lazy::ready(it)));
    let modes = (0..schema.modes.len().max(1)).map(|mode| {
        let shapes = LazyList::ready(shapes.iter().map(|shape| shape.by_mode[mode]));
        (schema.modes.get(mode).map(Keep::keep), shapes)
    });
    let modes: Vec<_> = modes.collect();
    let processors = schema.processors.entries.iter().map(|(name, processor)| {
        let relatives = shared(Cell::new());
        let since =
            processor.since.as_ref().and_then(|it| schema.editions.entries.get_index_of(it));
        let editions = forms.iter().enumerate().skip(since.unwrap_or(0)).map(|(index, &forms)| {
            let edition = schema.editions.entries.get_index(index).map(|(name, _)| name.keep());
            let modes = modes.iter().map(|&(mode, shapes)| Arch {
                name: name.keep(),
                version: processor.version,
                is_default: processor.default,
                lacks: schema.feature_set(&processor.lacks, report),
                mode,
                edition,
                relatives: Link::Later(relatives),
                isa,
                code_object,
                forms,
                shapes,
            });
            modes.keep_all()
        });
        Processor { editions: editions.keep_all(), relatives }
    });
    processors.collect()
}
