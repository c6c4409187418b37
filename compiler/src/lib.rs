//! Turns isaform's TOML definitions into tables, for `define!` and at run time alike. Depend on
//! `isaform`, not on this.
//!
//! It works in stages: `folder` reads TOML with its places, the resolvers check it and fill in the
//! tables, and every error goes to a `report`.

mod code_object;
mod data_layout;
mod elf;
mod folder;
mod hashes;
mod high_bits;
mod isa;
#[cfg(feature = "schemars")]
mod json_schema;
mod keep;
mod layout;
mod object_contents;
mod ptx;
mod relocations;
mod report;
mod resources;
mod source;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;

use isaform_core::Arch;
use isaform_core::table::{DataLayoutTable, PtxTable};

use self::folder::Folder;
#[cfg(feature = "schemars")]
pub use self::json_schema::json_schema;
use self::keep::KeepAll;
pub use self::layout::{Documented, Layouts, type_name};
pub use self::report::{Fault, Faults, Place};
use self::report::{Files, Report};
pub use self::source::Source;

/// Checked definitions. Their tables are never freed.
pub struct Definitions {
    /// One for each folder that is not a mere base.
    pub modules: Vec<Module>,
    /// The processors of them all.
    pub processors: &'static [&'static Arch],
}

/// What one folder defines.
pub struct Module {
    /// The folder's name.
    pub name: String,
    /// Each in its usual mode.
    pub processors: Vec<&'static Arch>,
    /// Its immediates and records.
    pub layouts: Layouts,
    /// Its `[ptx]`.
    pub ptx: Option<&'static PtxTable>,
    /// Its `[data_layout]`.
    pub data_layout: Option<&'static DataLayoutTable>,
}

/// What [`compile`] has read, and what it made of that.
pub struct Compilation {
    /// The files on disk that the outcome depends on.
    pub files: Vec<PathBuf>,
    /// The tables, or else all that is wrong.
    pub outcome: Result<Definitions, Faults>,
}

/// Compiles the folders of `own`, which may extend those of `built_in`. With `only`, folders that
/// have processors are left out unless it names them.
pub fn compile(own: &Source, built_in: Option<&Source>, only: Option<&[String]>) -> Compilation {
    let (mut folders, mut report) = folder::read(own, built_in);
    folders.retain(|folder| match folder.has("processors") {
        true => only.is_none_or(|names| names.contains(&folder.name)),
        // A base need not be whole: it is checked as part of each folder that extends it.
        false => !folder.is_base,
    });
    let mut drafts = Vec::new();
    for (draft, own_report) in resolve_all(folders, report.files()) {
        report.merge(own_report);
        drafts.push(draft);
    }
    if only.is_none() && report.is_clean() {
        report.check_inherited_selectors();
    }
    let files = report.files().on_disk().collect();
    Compilation { files, outcome: report.finish().map(|()| link(drafts)) }
}

/// A module whose processors do not know their relatives yet.
type Draft = (Module, Vec<isa::Processor>);

/// Folders do not depend on each other once they are read, so each core takes some.
fn resolve_all(folders: Vec<Folder>, files: &Arc<Files>) -> Vec<(Draft, Report)> {
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(folders.len());
    let queue = Mutex::new(folders.into_iter().enumerate());
    let work = || {
        let jobs = std::iter::from_fn(|| queue.lock().ok()?.next());
        jobs.map(|(index, folder)| (index, resolve(folder, files))).collect::<Vec<_>>()
    };
    let mut done = thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let mut done = work();
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, outcome)| outcome).collect()
}

fn resolve(mut folder: Folder, files: &Arc<Files>) -> (Draft, Report) {
    let report = Report::new(files.clone());
    let layouts = layout::resolve(&mut folder, &report);
    let processors = isa::resolve(&mut folder, &layouts, &report).unwrap_or_default();
    let module = Module {
        name: folder.name.clone(),
        processors: processors.iter().map(isa::Processor::usual).collect(),
        ptx: ptx::resolve(&mut folder, &layouts, &report),
        data_layout: data_layout::resolve(&mut folder, &report),
        layouts,
    };
    folder.finish(&report);
    ((module, processors), report)
}

fn link(drafts: Vec<Draft>) -> Definitions {
    let (modules, unlinked): (Vec<_>, Vec<_>) = drafts.into_iter().unzip();
    let processors = modules.iter().flat_map(|it| it.processors.iter().copied()).keep_all();
    unlinked.into_iter().flatten().for_each(|processor| processor.link(processors));
    Definitions { modules, processors }
}
