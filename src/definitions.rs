//! Definitions that are read at run time. They give the same tables, and the same errors, as
//! [`define!`](crate::define).
//!
//! ```
//! use isaform::definitions::Definitions;
//!
//! let text = r#"
//!     schema = 1
//!     extends = ["gfx1250"]
//!     processors.gfx1259.version = [12, 5, 9]
//!     instructions.sopp.s_relax = { op = 0x7f, signature = "none" }
//! "#;
//! let arch = Definitions::parse("gfx1259", text)?.arch().unwrap();
//! assert_eq!(*arch.parse("s_relax")?.to_bytes(), [0x00, 0x00, 0xff, 0xbf]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use std::path::{Path, PathBuf};

pub use isaform_compiler::{Fault, Faults, Place};
use isaform_compiler::{Source, compile};

use crate::layout::{Layout, RecordLayout};
use crate::{Arch, Registry};

/// What a folder of TOML defines. Its tables stay in memory until the program ends, so load a
/// folder once and keep it.
#[derive(Debug, Clone)]
pub struct Definitions {
    registry: Registry,
    layouts: Vec<&'static Layout>,
    records: Vec<&'static RecordLayout>,
}

impl Definitions {
    /// Reads `folder` if it holds TOML files, and otherwise each folder in it. A folder may extend
    /// those beside it, and the built-in ones.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, Faults> {
        Self::compile(&Source::Disk { base: PathBuf::new(), root: folder.as_ref().into() })
    }

    /// As [`Self::load`], for a folder called `name` whose one file holds `text`.
    pub fn parse(name: &str, text: &str) -> Result<Self, Faults> {
        let file = (&*format!("{name}/arch.toml").leak(), &*String::from(text).leak());
        Self::compile(&Source::Memory { root: name.into(), files: [file].into() })
    }

    fn compile(source: &Source) -> Result<Self, Faults> {
        let built_in =
            Source::Memory { root: "defs".into(), files: isaform_macros::embed!("defs") };
        let compiled = compile(source, Some(&built_in), None).outcome?;
        let all = || compiled.modules.iter().map(|module| &module.layouts);
        Ok(Self {
            registry: Registry::new(compiled.processors),
            layouts: all().flat_map(|it| &it.immediates).map(|it| it.layout).collect(),
            records: all().flat_map(|it| &it.records).map(|it| it.layout).collect(),
        })
    }

    /// Its processors, for whatever reads a processor's name from a source or an object.
    pub fn registry(&self) -> Registry {
        self.registry
    }

    /// The processor that it marks as the default, or else its first.
    pub fn arch(&self) -> Option<&'static Arch> {
        self.registry.default_arch()
    }

    /// Its immediate layouts, which it may have with no processor.
    pub fn layouts(&self) -> &[&'static Layout] {
        &self.layouts
    }

    /// Its records.
    pub fn records(&self) -> &[&'static RecordLayout] {
        &self.records
    }
}
