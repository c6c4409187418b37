//! Immediates and records: named fields over bits.

use proc_macro2::TokenStream;

use crate::emit::{Pool, Shared, mirror};
use crate::load::Folder;
use crate::report::Report;

mirror! {
    struct Layout { name: String, bits: u32 }
}

/// The layouts of one folder.
pub struct Layouts(Vec<Shared<Layout>>);

pub fn resolve(_folder: &mut Folder, _report: &mut Report) -> Layouts {
    Layouts(Vec::new())
}

impl Layouts {
    pub fn get(&self, name: &str) -> Option<&Shared<Layout>> {
        self.0.iter().find(|layout| layout.name == name)
    }

    /// The Rust type of each layout.
    pub fn expand(&self, _pool: &mut Pool) -> TokenStream {
        TokenStream::new()
    }
}
