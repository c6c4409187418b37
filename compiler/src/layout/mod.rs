//! Immediates and records: named fields over bits.

mod immediate;
mod notation;
pub mod proof;
mod record;
mod record_field;
mod rust_names;
mod template;
#[cfg(test)]
mod tests;
mod value_names;

use isaform_core::table::{Layout, Lazy, RecordLayout};

use crate::folder::Folder;
use crate::keep::shared;
use crate::report::Report;
use immediate::LayoutDef;
use record::RecordDef;
pub use rust_names::type_name;
use value_names::NameSets;
pub use value_names::value_names;

/// The layouts of one folder.
pub struct Layouts {
    /// From `[layouts]`.
    pub immediates: Vec<Documented<Layout>>,
    /// From `[records]`.
    pub records: Vec<Documented<RecordLayout>>,
}

/// A layout with what its definition says of it.
pub struct Documented<T: 'static> {
    /// The layout.
    pub layout: &'static T,
    /// Its `doc`.
    pub doc: Option<String>,
}

pub fn resolve(folder: &mut Folder, report: &Report) -> Layouts {
    let sets = NameSets::resolve(folder, report);
    let immediates = folder.section::<LayoutDef>("layouts", report);
    let records = folder.section::<RecordDef>("records", report);
    rust_names::check_type_names(immediates.keys().chain(records.keys()), report);
    // The codec trusts its tables, so only those with no fault can be proved.
    let immediates = immediates.iter().filter_map(|(name, definition)| {
        let faults = report.count();
        let Some(table) = definition.resolve(name, &sets, report) else {
            report.mark_broken(name);
            return None;
        };
        let layout = shared(Layout(Lazy::ready(shared(table))));
        if report.count() == faults
            && let Some((style, message)) = proof::immediate(layout)
        {
            report.error(definition.place_of(style).unwrap_or(name.span()), message);
        }
        Some(Documented { layout, doc: definition.doc.clone() })
    });
    let records = records.iter().filter_map(|(name, definition)| {
        let faults = report.count();
        let table = definition.resolve(name, &sets, report)?;
        let layout = shared(RecordLayout(Lazy::ready(shared(table))));
        if report.count() == faults
            && let Some(message) = proof::record(layout)
        {
            report.error(name.span(), message);
        }
        Some(Documented { layout, doc: definition.doc.clone() })
    });
    Layouts { immediates: immediates.collect(), records: records.collect() }
}

impl Layouts {
    pub(crate) fn get(&self, name: &str) -> Option<&'static Layout> {
        self.immediates.iter().map(|it| it.layout).find(|layout| layout.name == name)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.immediates.iter().map(|it| it.layout.name())
    }
}
