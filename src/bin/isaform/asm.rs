//! `isaform asm`: a source as a code object, or as raw code.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use isaform::asm::{Assembler, Format};
use isaform::expr::{self, NoSymbols};
use isaform::object::Target;
use isaform::text::{self, Cursor};

use crate::batch::Batch;
use crate::io::{Failure, Outcome};
use crate::target::WAVE64;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    batch: Batch,
    /// The processor, with any `:feature+` or `:feature-`; by default what the source names, or
    /// else the default one
    #[arg(long, value_parser = Target::parse)]
    arch: Option<Target>,
    /// Use 64 lanes a wave, where 32 is usual
    #[arg(long)]
    wave64: bool,
    /// What to write [default: as the name of OUT ends, or else `o`]
    #[arg(long, value_name = "KIND")]
    emit: Option<Kind>,
    /// A folder to search for `.include` and `.incbin`
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Sets a symbol before the first line
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_definition)]
    defsym: Vec<(String, i64)>,
    /// How much text macros and repetitions may make [default: 128, and 64 times the sources]
    #[arg(long, value_name = "MIB")]
    max_expansion: Option<usize>,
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

pub fn run(options: &Options) -> Outcome {
    let (format, extension) = match options.kind()? {
        Kind::Bin => (Format::Raw, "bin"),
        Kind::O => (Format::Relocatable, "o"),
        Kind::Co => (Format::Loadable, "co"),
    };
    let assembler = options.assembler();
    options.batch.run(extension, |job| {
        let (name, bytes) = (job.input.name().to_string_lossy(), job.input.bytes()?);
        let assembled = assembler.emit(&name, &text::decode(&bytes), format).map_err(|errors| {
            job.report(&errors);
            Failure::Reported
        })?;
        job.report(&assembled.warnings);
        job.write(&assembled.output)
    })
}

impl Options {
    fn kind(&self) -> Outcome<Kind> {
        match (self.emit, self.batch.output.as_deref().and_then(Path::extension)) {
            (Some(kind), _) => Ok(kind),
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

    fn assembler(&self) -> Assembler {
        let mut assembler = Assembler::new().include_from(&self.folders);
        if let Some(target) = self.arch {
            assembler = assembler.target(target);
        }
        if self.wave64 {
            assembler = assembler.mode(WAVE64);
        }
        if let Some(mebibytes) = self.max_expansion {
            assembler = assembler.max_expansion(mebibytes.saturating_mul(1 << 20));
        }
        self.defsym
            .iter()
            .fold(assembler, |assembler, (name, value)| assembler.define(name, *value))
    }
}
