//! Immediates and records: named fields over bits.

mod expand;
mod immediate;
mod notation;
mod record;
mod record_field;
mod template;
#[cfg(test)]
mod tests;
mod value_names;

use crate::emit::Shared;
use crate::load::Folder;
use crate::report::Report;

pub use immediate::Layout;
use immediate::LayoutDef;
use record::RecordDef;
pub use record::RecordLayout;
use value_names::NameSets;
pub use value_names::ValueNames;

/// The layouts of one folder, each with its documentation.
pub struct Layouts {
    immediates: Vec<(Shared<Layout>, Option<String>)>,
    records: Vec<(Shared<RecordLayout>, Option<String>)>,
}

pub fn resolve(folder: &mut Folder, report: &mut Report) -> Layouts {
    let sets = NameSets::resolve(folder, report);
    let immediates = folder.section::<LayoutDef>("layouts", report);
    let records = folder.section::<RecordDef>("records", report);
    expand::check_type_names(immediates.keys().chain(records.keys()), report);
    let immediates = immediates.iter().filter_map(|(name, definition)| {
        Some((Shared::new(definition.resolve(name, &sets, report)?), definition.doc.clone()))
    });
    let immediates = immediates.collect();
    let records = records.iter().filter_map(|(name, definition)| {
        Some((Shared::new(definition.resolve(name, &sets, report)?), definition.doc.clone()))
    });
    Layouts { immediates, records: records.collect() }
}

impl Layouts {
    pub fn get(&self, name: &str) -> Option<&Shared<Layout>> {
        self.immediates().find(|layout| layout.name == name)
    }

    pub fn immediates(&self) -> impl Iterator<Item = &Shared<Layout>> {
        self.immediates.iter().map(|(layout, _)| layout)
    }

    pub fn records(&self) -> impl Iterator<Item = &Shared<RecordLayout>> {
        self.records.iter().map(|(layout, _)| layout)
    }
}
