//! `isaform asm`: a source as a code object, or as raw code.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use isaform::asm::{Assembler, Format};
use isaform::diagnostics::{Diagnostics, Severity};
use isaform::expr::{self, NoSymbols};
use isaform::object::{Linker, Object, Target};
use isaform::text::{self, Cursor};

use super::batch::{Batch, Job};
use super::defs::registry;
use super::io::{self, Failure, Outcome};
use super::llvm_options::LlvmOptions;
use super::load::refuse;
use super::output;
use super::target::{EditionOption, WAVE64};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    batch: Batch,
    /// The processor, with any `:feature+` or `:feature-`; by default what the source names, or
    /// else the default one
    #[arg(long, value_parser = |id: &str| Target::parse_in(registry(), id))]
    arch: Option<Target>,
    /// Use 64 lanes a wave, where 32 is usual
    #[arg(long)]
    wave64: bool,
    #[command(flatten)]
    edition: EditionOption,
    /// Write debug information that gives each instruction its line, unless the source has its own
    #[arg(short = 'g', long, overrides_with = "g0")]
    #[arg(aliases = ["g1", "g2", "g3", "ggdb", "gdwarf", "gdwarf-4", "gdwarf-5", "gline-tables-only"])]
    debug: bool,
    /// As in clang, it undoes `-g`.
    #[arg(long, hide = true, overrides_with = "debug")]
    g0: bool,
    /// What to write [default: as the name of OUT ends, or else `o`]
    #[arg(long, value_name = "KIND")]
    emit: Option<Kind>,
    /// The address that raw code is loaded at
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    origin: Option<u64>,
    /// A folder to search for `.include` and `.incbin`
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Sets a symbol before the first line
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_definition)]
    defsym: Vec<(String, i64)>,
    /// How much text macros and repetitions may make [default: 128, and 64 times the sources]
    #[arg(long, value_name = "MIB")]
    max_expansion: Option<usize>,
    #[command(flatten)]
    llvm: LlvmOptions,
}

/// A kind of output, by the extension of its files.
#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Raw code
    #[value(alias = "raw")]
    Bin,
    /// A relocatable object
    #[value(aliases = ["obj", "relocatable"])]
    O,
    /// A loadable code object
    #[value(aliases = ["hsaco", "loadable"])]
    Co,
}

pub fn parse_definition(text: &str) -> isaform::Result<(String, i64)> {
    let mut cursor = Cursor::new(text);
    let name = cursor.name().ok_or_else(|| cursor.expected("the name of a symbol"))?;
    cursor.expect(b'=')?;
    let value = expr::parse_constant(&mut cursor, &mut NoSymbols)?;
    cursor.expect_end_of_text().map(|()| (name.into(), value))
}

pub fn parse_address(text: &str) -> isaform::Result<u64> {
    let text = text.strip_prefix('$').map_or_else(|| text.into(), |digits| format!("0x{digits}"));
    let mut cursor = Cursor::new(&text);
    let value = expr::parse_constant(&mut cursor, &mut NoSymbols)?;
    cursor.expect_end_of_text().map(|()| value.cast_unsigned())
}

/// Lets a source include files, none of which can then be an output.
pub fn include_from(assembler: Assembler, folders: &[PathBuf]) -> Assembler {
    assembler.include_from(folders).on_include(|name| output::protect(name.as_ref(), name.as_ref()))
}

pub fn run(options: &Options) -> Outcome {
    let (format, extension) = match options.kind()? {
        Kind::Bin => (Format::Raw, "bin"),
        Kind::O => (Format::Relocatable, "o"),
        Kind::Co => (Format::Loadable, "co"),
    };
    if options.origin.is_some() && format != Format::Raw {
        return Err(Failure::Usage("`--origin` is for raw code, so write a .bin".into()));
    }
    let assembler = options.assembler()?;
    let batch = options.batch()?;
    let is_object = |file: &PathBuf| file.extension().is_some_and(|it| it == "o");
    let has_parts = batch.files.len() > 1 || batch.files.iter().any(is_object);
    if has_parts && options.llvm.is_clang() && format == Format::Loadable && batch.out_dir.is_none()
    {
        return options.link(&assembler, &batch);
    }
    batch.run(extension, |job| {
        job.write(
            &job.input.with_bytes(|source| options.assemble(&assembler, job, source, format))?,
        )
    })
}

impl Options {
    fn assemble(
        &self,
        assembler: &Assembler,
        job: &Job,
        source: &[u8],
        format: Format,
    ) -> Outcome<Vec<u8>> {
        let name = job.input.name().to_string_lossy();
        let assembled = assembler.emit(&name, &text::decode(source), format).map_err(|errors| {
            job.report(&errors);
            Failure::Reported
        })?;
        self.warn(job, assembled.warnings).map(|()| assembled.output)
    }

    /// Joins sources and objects, as clang does without `-c`.
    fn link(&self, assembler: &Assembler, batch: &Batch) -> Outcome {
        let mut linker = Linker::new().no_undefined(true);
        for file in &batch.files {
            let job = Job::new(Some(file), None);
            let (name, mut bytes) = (job.input.name(), job.input.bytes()?);
            if !Object::is_elf(&bytes) {
                bytes = self.assemble(assembler, &job, &bytes, Format::Relocatable)?;
            }
            let object = Object::read_in(registry(), &bytes)
                .map_err(|error| Failure::in_file(name, error))?;
            linker.add(name.to_string_lossy(), object);
        }
        io::write(batch.output.as_deref(), &linker.link().map_err(refuse)?)
    }

    fn kind(&self) -> Outcome<Kind> {
        match (self.emit, self.batch.output.as_deref().and_then(Path::extension)) {
            (Some(kind), _) => Ok(kind),
            _ if self.llvm.wants_object() => Ok(Kind::O),
            _ if self.llvm.is_clang() => Ok(Kind::Co),
            (None, None) => Ok(Kind::O),
            (None, Some(extension)) => {
                Kind::from_str(&extension.to_string_lossy(), true).map_err(|_| {
                    Failure::Usage(
                        "end the output's name in .bin, .o, .co or .hsaco, or give `--emit`".into(),
                    )
                })
            }
        }
    }

    /// The inputs and outputs. Where none is named, clang has names of its own.
    fn batch(&self) -> Outcome<Batch> {
        let mut batch = self.batch.clone();
        batch.files.iter().try_for_each(|file| self.llvm.check_language(file))?;
        if !self.llvm.is_clang() || batch.out_dir.is_some() {
            return Ok(batch);
        }
        let are_named = batch.files.iter().any(|file| file != "-");
        match (self.llvm.wants_object(), &batch.output) {
            (false, None) => batch.output = Some("a.out".into()),
            (true, None) if are_named => batch.out_dir = Some(".".into()),
            _ => {}
        }
        Ok(batch)
    }

    fn warn(&self, job: &Job, mut remarks: Diagnostics) -> Outcome {
        if self.llvm.no_warn {
            remarks =
                remarks.iter().filter(|it| it.severity != Severity::Warning).cloned().collect();
        }
        job.report(&remarks);
        if self.llvm.fatal_warnings && remarks.iter().any(|it| it.severity == Severity::Warning) {
            return Err(Failure::in_file(job.input.name(), "`--fatal-warnings` allows no warning"));
        }
        Ok(())
    }

    fn assembler(&self) -> Outcome<Assembler> {
        let mut assembler = include_from(self.llvm.assembler(self.arch)?, &self.folders);
        if self.wave64 {
            assembler = assembler.mode(WAVE64);
        }
        if let Some(edition) = self.edition.edition {
            assembler = assembler.edition(edition);
        }
        if self.debug {
            assembler = assembler.debug_lines(std::env::current_dir()?.to_string_lossy());
        }
        if let Some(address) = self.origin {
            assembler = assembler.origin(address);
        }
        if let Some(mebibytes) = self.max_expansion {
            assembler = assembler.max_expansion(mebibytes.saturating_mul(1 << 20));
        }
        for (name, value) in &self.defsym {
            assembler = assembler.define(name, *value);
        }
        Ok(assembler)
    }
}
