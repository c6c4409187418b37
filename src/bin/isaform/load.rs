//! The input of the commands that analyse code: assembly, a code object or the text IR.

use std::path::{Path, PathBuf};

use isaform::asm::Assembler;
use isaform::diagnostics::Diagnostics;
use isaform::ir::{Converter, Module, PassContext};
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
    /// Reads the input. How it starts says what it is, unless its name ends in `.stir`.
    pub fn read(&self) -> Outcome<Content> {
        let (bytes, name) = (self.input.bytes()?, self.input.name());
        if Object::is_elf(&bytes)
            || Bundles::recognises_in(registry(), &bytes)
            || self.choice.entry.is_some()
        {
            let object = read_object(name, &bytes, self.target, &self.choice)?;
            let arch = object.target.arch();
            let code = object.sections.iter().filter(|section| section.is_code());
            self.limit(code.flat_map(|section| arch.decoder(&section.data)))?;
            let module = Module::from_object(&object);
            return Ok(Content::Object(PassContext::with_module(arch, module)));
        }
        let text = text::decode(&bytes);
        let usual = TargetOptions { wave64: false, ..self.target }.resolve()?;
        if name.extension().is_none_or(|it| it != "stir")
            && !Converter::for_arch(usual).recognises(&text)
        {
            return self.read_assembly(&text).map(Content::Assembly);
        }
        self.limit(text.lines())?;
        let converter =
            Converter::for_arch(self.target.resolve()?).file_name(name.to_string_lossy());
        Ok(Content::Ir(converter, text.into_owned()))
    }

    fn limit(&self, mut lines: impl Iterator) -> Outcome {
        let too_long =
            |_| Err(Failure::in_file(self.input.name(), Module::too_long(self.max_lines)));
        lines.nth(self.max_lines).map_or(Ok(()), too_long)
    }

    fn read_assembly(&self, text: &str) -> Outcome<PassContext> {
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
        let name = self.input.name().to_string_lossy();
        PassContext::from_assembly_within(&assembler, &name, text, self.max_lines).map_err(refuse)
    }
}
