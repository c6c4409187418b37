//! The input of the commands that analyse code: assembly, a code object or the text IR.

use std::path::{Path, PathBuf};

use isaform::asm::Assembler;
use isaform::diagnostics::Diagnostics;
use isaform::ir::{Converter, Emitter, Module, PassContext};
use isaform::object::bundle::Bundles;
use isaform::object::{Object, Target};
use isaform::text;

use super::asm::{include_from, parse_definition};
use super::batch::report;
use super::defs::registry;
use super::io::{Failure, Input, Outcome};
use super::target::{TargetOptions, WAVE64};
use super::unbundle::Choice;

#[derive(clap::Args)]
pub struct Source {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub reader: Reader,
}

// How to read any input.
#[derive(clap::Args)]
pub struct Reader {
    #[command(flatten)]
    pub target: TargetOptions,
    #[command(flatten)]
    choice: Choice,
    /// A folder to search for `.include` and `.incbin`
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Sets a symbol before the first line
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_definition)]
    defsym: Vec<(String, i64)>,
    /// The most lines of code to take, once macros are expanded; each needs about a kilobyte
    #[arg(long, value_name = "N", default_value_t = Module::MAX_LINES)]
    max_lines: usize,
}

/// What a file holds.
pub enum Content {
    Assembly(PassContext),
    Object(PassContext),
    /// Not yet parsed.
    Ir(Converter, String),
}

impl Content {
    /// The module. Warnings are left in the context.
    pub fn into_context(self) -> Outcome<PassContext> {
        match self {
            Self::Assembly(context) | Self::Object(context) => Ok(context),
            Self::Ir(converter, text) => converter.convert(&text).map_err(refuse),
        }
    }
}

/// Shows `errors`.
pub fn refuse(errors: impl Into<Diagnostics>) -> Failure {
    report(&errors.into());
    Failure::Reported
}

/// Reads a code object, or the one of a bundle or a host's binary that the options pick.
pub fn read_object(
    name: &Path,
    bytes: &[u8],
    target: TargetOptions,
    choice: &Choice,
) -> Outcome<Object> {
    if Bundles::recognises_in(registry(), bytes) || choice.entry.is_some() {
        let (contents, name) = choice.pick(name, bytes, target.arch)?;
        let object = Object::read_in(registry(), &contents)
            .map_err(|error| Failure::in_file(&name, error))?;
        return with_options(&name, object, target);
    }
    let object =
        Object::read_in(registry(), bytes).map_err(|error| match Object::is_elf(bytes) {
            true => Failure::in_file(name, error),
            false => Failure::in_file(
                name,
                error.with_help("`--raw` reads bare code, and `decode` reads hex"),
            ),
        })?;
    with_options(name, object, target)
}

fn with_options(name: &Path, mut object: Object, target: TargetOptions) -> Outcome<Object> {
    let arch = object.target.arch();
    if let Some(asked) = target.arch.filter(|asked| asked.name() != arch.name()) {
        let other = || Failure::in_file(name, format!("this object is for {arch}, not {asked}"));
        object.target = object.target.with_processor(asked).ok_or_else(other)?;
    }
    object.target = object.target.with_arch(target.in_mode(object.target.arch())?);
    if let Some(edition) = target.llvm.edition {
        let asked = object.target.with_encodings(edition);
        object.target = asked.map_err(|error| Failure::Usage(error.to_string()))?;
    }
    Ok(object)
}

impl Source {
    pub fn read(&self) -> Outcome<Content> {
        self.reader.read(&self.input)
    }

    pub fn object(&self) -> Outcome<Object> {
        self.reader.object(&self.input)
    }
}

impl Reader {
    /// Reads `input`. How it starts says what it is, unless its name ends in `.stir`.
    pub fn read(&self, input: &Input) -> Outcome<Content> {
        self.read_from(input.name(), &input.bytes()?)
    }

    /// As [`Self::read`], of an input whose bytes are at hand.
    pub fn read_from(&self, name: &Path, bytes: &[u8]) -> Outcome<Content> {
        if let Some(object) = self.binary(name, bytes)? {
            let module = Module::from_object(&object);
            return Ok(Content::Object(PassContext::with_module(object.target.arch(), module)));
        }
        let text = text::decode(bytes);
        if let Some(converter) = self.converter(name, &text)? {
            return Ok(Content::Ir(converter, text.into_owned()));
        }
        let (assembler, name) = (self.assembler()?, name.to_string_lossy());
        let context = PassContext::from_assembly_within(&assembler, &name, &text, self.max_lines);
        context.map(Content::Assembly).map_err(refuse)
    }

    /// Reads `input` as [`Self::read`] does, and assembles it if it is text.
    pub fn object(&self, input: &Input) -> Outcome<Object> {
        self.object_from(input.name(), &input.bytes()?)
    }

    /// As [`Self::object`], of an input whose bytes are at hand.
    pub fn object_from(&self, name: &Path, bytes: &[u8]) -> Outcome<Object> {
        if let Some(object) = self.binary(name, bytes)? {
            return Ok(object);
        }
        let mut text = text::decode(bytes);
        if let Some(converter) = self.converter(name, &text)? {
            let context = converter.convert(&text).map_err(refuse)?;
            text = Emitter::new().emit(context.module()).map_err(refuse)?.into();
        }
        let assembled = self
            .assembler()?
            .keep_labels()
            .assemble(&name.to_string_lossy(), &text)
            .map_err(refuse)?;
        report(&assembled.warnings);
        self.limit_code(name, &assembled.output).map(|()| assembled.output)
    }

    /// The code object in `bytes`, unless they are text.
    fn binary(&self, name: &Path, bytes: &[u8]) -> Outcome<Option<Object>> {
        if !Object::is_elf(bytes)
            && !Bundles::recognises_in(registry(), bytes)
            && self.choice.entry.is_none()
        {
            return Ok(None);
        }
        let object = read_object(name, bytes, self.target, &self.choice)?;
        self.limit_code(name, &object).map(|()| Some(object))
    }

    /// What reads `text`, if that is the text IR.
    fn converter(&self, name: &Path, text: &str) -> Outcome<Option<Converter>> {
        let usual = TargetOptions { wave64: false, ..self.target }.resolve()?;
        if name.extension().is_none_or(|it| it != "stir")
            && !Converter::for_arch(usual).recognises(text)
        {
            return Ok(None);
        }
        self.limit(name, text.lines())?;
        Ok(Some(Converter::for_arch(self.target.resolve()?).file_name(name.to_string_lossy())))
    }

    fn limit_code(&self, name: &Path, object: &Object) -> Outcome {
        let code = object.sections.iter().filter(|section| section.is_code());
        self.limit(name, code.flat_map(|section| object.target.arch().decoder(&section.data)))
    }

    fn limit(&self, name: &Path, mut lines: impl Iterator) -> Outcome {
        let too_long = |_| Err(Failure::in_file(name, Module::too_long(self.max_lines)));
        lines.nth(self.max_lines).map_or(Ok(()), too_long)
    }

    fn assembler(&self) -> Outcome<Assembler> {
        let mut assembler = include_from(Assembler::new().registry(registry()), &self.folders);
        if let Some(arch) = self.target.arch {
            let target = Target::new(arch).map_err(|error| Failure::Usage(error.to_string()))?;
            assembler = assembler.target(target);
        }
        if self.target.wave64 {
            assembler = assembler.mode(WAVE64);
        }
        if let Some(edition) = self.target.llvm.edition {
            assembler = assembler.edition(edition);
        }
        for (name, value) in &self.defsym {
            assembler = assembler.define(name, *value);
        }
        Ok(assembler)
    }
}
