//! Whole programs: from a source with labels, macros and directives to a code object.
//!
//! The source is read once, from top to bottom. What a line cannot know yet is left as a fix-up,
//! which never changes the size of anything, so every label has its final offset at once. Only a
//! branch that turns out to need padding, or an instruction that needs a longer form, has the source read again.
//!
//! ```
//! use isaform::asm::{Assembler, Format};
//!
//! let source = "
//!     .rept COUNT
//!         s_cbranch_scc0 done
//!     .endr
//! done:
//!     s_endpgm";
//! let code = Assembler::new().define("COUNT", 2).emit("loop.s", source, Format::Raw)?.output;
//! assert_eq!(code, [1, 0, 0xa1, 0xbf, 0, 0, 0xa1, 0xbf, 0, 0, 0xb0, 0xbf]);
//! # Ok::<(), isaform::diagnostics::Diagnostics>(())
//! ```

mod arguments;
mod debug_sections;
mod dialect;
mod differences;
pub(crate) mod directives;
mod finish;
pub(crate) mod fixups;
pub(crate) mod functions;
mod key;
pub(crate) mod limits;
mod line_cache;
pub(crate) mod listener;
pub mod listing;
mod memo;
pub(crate) mod platform;
pub(crate) mod program;
mod report;
mod rounds;
pub(crate) mod scan;
mod scope;
mod sections;
mod sentences;
pub(crate) mod source;
pub(crate) mod symbols;
mod target;
mod template;
pub(crate) mod terms;
mod trail;
mod usage;

use alloc::borrow::ToOwned;
use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Registry;
use crate::diagnostics::{Diagnostic, Diagnostics};
use crate::object::{Object, Target};
pub(crate) use directives::{DirectiveKind, StatementSummary};
use program::Program;

/// The kind of file to make.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// The bytes of the code section and nothing else.
    Raw,
    /// An ELF object for a linker.
    Relocatable,
    /// An ELF object that is ready to load.
    Loadable,
}

/// What a source without errors gives.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assembled<T> {
    /// The object or the file.
    pub output: T,
    /// The warnings, and what `.print` has shown.
    pub warnings: Diagnostics,
}

/// Given a name and the name of the file that asks for it, finds a file's own name and its bytes.
type Reader = dyn Fn(&str, &str) -> io::Result<(String, Vec<u8>)> + Send + Sync;

/// Settings for assembling. One can serve many sources, on many threads.
#[derive(Clone, Default)]
pub struct Assembler {
    pub(crate) registry: Registry,
    pub(crate) target: Option<Target>,
    pub(crate) default_target: Option<Target>,
    pub(crate) system: Option<String>,
    mode: Option<String>,
    pub(crate) edition: Option<String>,
    conditions: Vec<String>,
    debug_directory: Option<String>,
    symbols: Vec<(String, i64)>,
    reader: Option<Arc<Reader>>,
    max_expansion: Option<usize>,
    keeps_labels: bool,
    pub(crate) is_uncached: bool,
    origin: Option<u64>,
}

impl Assembler {
    /// An assembler that takes its target from the source, and reads no files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets a source name the processors of `registry`, in place of the built-in ones.
    #[must_use]
    pub fn registry(self, registry: Registry) -> Self {
        Self { registry, ..self }
    }

    /// Assembles for `target`. A source may settle features that it leaves open, and no more.
    #[must_use]
    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Assembles for `target` unless the source names another, which then gets its code object
    /// version.
    #[must_use]
    pub fn default_target(self, target: Target) -> Self {
        Self { default_target: Some(target), ..self }
    }

    /// Refuses a source that names another operating system than this, such as `amdhsa`.
    #[must_use]
    pub fn system(self, system: impl Into<String>) -> Self {
        Self { system: Some(system.into()), ..self }
    }

    /// Starts in this mode of the processor, such as `wave64`.
    #[must_use]
    pub fn mode(self, mode: impl Into<String>) -> Self {
        Self { mode: Some(mode.into()), ..self }
    }

    /// Follows this [edition](crate::Arch::edition), such as `llvm24`, whatever the source names.
    #[must_use]
    pub fn edition(self, edition: impl Into<String>) -> Self {
        Self { edition: Some(edition.into()), ..self }
    }

    /// Gives records the defaults that they have under this word, such as `cumode`.
    #[must_use]
    pub fn condition(mut self, word: impl Into<String>) -> Self {
        self.conditions.push(word.into());
        self
    }

    /// Writes debug information that gives each instruction its line, unless the source has
    /// `.file` and `.loc` of its own. A debugger looks for the files from `directory`.
    #[must_use]
    pub fn debug_lines(self, directory: impl Into<String>) -> Self {
        Self { debug_directory: Some(directory.into()), ..self }
    }

    /// Has raw code loaded at `address`, which gives its labels their values. An architecture with
    /// templates starts at 0 otherwise. Objects leave that to a linker.
    #[must_use]
    pub fn origin(self, address: u64) -> Self {
        Self { origin: Some(address), ..self }
    }

    /// Sets a symbol before the first line.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, value: i64) -> Self {
        self.symbols.push((name.into(), value));
        self
    }

    /// Lets `.include` and `.incbin` read any file. They look in the working directory, then in
    /// `folders`, then beside the file that asks.
    #[must_use]
    pub fn include_from(self, folders: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        let folders: Vec<PathBuf> = folders.into_iter().map(Into::into).collect();
        let reader = move |name: &str, from: &str| {
            let given = folders.iter().map(PathBuf::as_path);
            let folders = [Path::new("")].into_iter().chain(given).chain(Path::new(from).parent());
            // A device or a pipe might never end.
            let path = folders.map(|folder| folder.join(name)).find(|path| path.is_file());
            let path = path.ok_or_else(|| io::Error::other("it is not on the include path"))?;
            Ok((format!("{}", path.display()), fs::read(path)?))
        };
        Self { reader: Some(Arc::new(reader)), ..self }
    }

    /// Lets `.include` and `.incbin` read what `read` gives for a name, and nothing else.
    #[must_use]
    pub fn include_with(
        self,
        read: impl Fn(&str) -> io::Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        let reader = move |name: &str, _: &str| Ok((name.to_owned(), read(name)?));
        Self { reader: Some(Arc::new(reader)), ..self }
    }

    /// Calls `tell` with the name of each file that `.include` or `.incbin` reads. It must come
    /// after the setting that lets them read.
    #[must_use]
    pub fn on_include(self, tell: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let Some(read) = self.reader.clone() else { return self };
        let reader = move |name: &str, from: &str| read(name, from).inspect(|file| tell(&file.0));
        Self { reader: Some(Arc::new(reader)), ..self }
    }

    /// Sets how many bytes of text macros, repetitions and includes may make in all. Otherwise it
    /// is 128 MiB and 64 times the size of the sources.
    #[must_use]
    pub fn max_expansion(self, bytes: usize) -> Self {
        Self { max_expansion: Some(bytes), ..self }
    }

    /// Gives an object in memory the labels that start with `.L` too. Files never have them.
    #[must_use]
    pub fn keep_labels(self) -> Self {
        Self { keeps_labels: true, ..self }
    }

    /// Reads every line and every kernel anew. It is for tests, and changes only the speed.
    #[must_use]
    #[doc(hidden)]
    pub fn uncached(self) -> Self {
        Self { is_uncached: true, ..self }
    }

    /// Assembles `source`, which messages call `name`, to an object in memory.
    pub fn assemble(&self, name: &str, source: &str) -> Result<Assembled<Object>, Diagnostics> {
        Program::assemble(self, name, source, Format::Relocatable, None)
    }

    /// Assembles `source`, which messages call `name`, to the bytes of a file.
    pub fn emit(
        &self,
        name: &str,
        source: &str,
        format: Format,
    ) -> Result<Assembled<Vec<u8>>, Diagnostics> {
        let Assembled { output: object, mut warnings } =
            Program::assemble(self, name, source, format, None)?;
        let bytes = match format {
            Format::Raw => finish::raw_code(object),
            Format::Relocatable => object.to_relocatable(),
            Format::Loadable => object.to_loadable(),
        };
        match bytes {
            Ok(output) => Ok(Assembled { output, warnings }),
            Err(error) => {
                warnings.push(report::about_file(name, Diagnostic::from(&error)));
                Err(warnings)
            }
        }
    }
}

impl fmt::Debug for Assembler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { target, mode, symbols, .. } = self;
        let mut fields = f.debug_struct("Assembler");
        fields.field("target", target).field("mode", mode).field("symbols", symbols);
        fields.finish_non_exhaustive()
    }
}
