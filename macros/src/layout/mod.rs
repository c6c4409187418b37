//! Immediates and records: named fields over bits.

mod expand;
mod immediate;
mod notation;
mod template;
mod value_names;

use crate::emit::Shared;
use crate::load::Folder;
use crate::report::Report;

pub use immediate::Layout;
use immediate::LayoutDef;
use value_names::NameSets;

/// The layouts of one folder.
pub struct Layouts {
    /// Each with its documentation.
    immediates: Vec<(Shared<Layout>, Option<String>)>,
}

pub fn resolve(folder: &mut Folder, report: &mut Report) -> Layouts {
    let sets = NameSets::resolve(folder, report);
    let definitions = folder.section::<LayoutDef>("layouts", report);
    expand::check_type_names(definitions.keys(), report);
    let immediates = definitions.iter().filter_map(|(name, definition)| {
        Some((Shared::new(definition.resolve(name, &sets, report)?), definition.doc.clone()))
    });
    Layouts { immediates: immediates.collect() }
}

impl Layouts {
    pub fn get(&self, name: &str) -> Option<&Shared<Layout>> {
        self.immediates().find(|layout| layout.name == name)
    }

    pub fn immediates(&self) -> impl Iterator<Item = &Shared<Layout>> {
        self.immediates.iter().map(|(layout, _)| layout)
    }
}
