//! The input of the commands that analyse code: assembly, a code object or the text IR.

use std::path::PathBuf;

use isaform::asm::Assembler;
use isaform::diagnostics::Diagnostics;
use isaform::ir::{Module, PassContext};
use isaform::object::{Object, Target};
use isaform::text;

use crate::asm::parse_definition;
use crate::batch::report;
use crate::disasm::read_object;
use crate::io::{Failure, Input, Outcome};
use crate::target::{TargetOptions, WAVE64};

#[derive(clap::Args)]
pub struct Source {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub target: TargetOptions,
    /// A folder to search for `.include` and `.incbin`
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Sets a symbol before the first line
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_definition)]
    defsym: Vec<(String, i64)>,
}

/// Shows `errors`.
pub fn refuse(errors: Diagnostics) -> Failure {
    report(&errors);
    Failure::Reported
}

impl Source {
    /// The module, for analysis. Its content says what sort of file it is. Warnings are left in
    /// the context.
    pub fn load(&self) -> Outcome<PassContext> {
        let bytes = self.input.bytes()?;
        if !Object::is_elf(&bytes) {
            return self.read_assembly(&text::decode(&bytes));
        }
        let object = read_object(&self.input, &bytes, self.target)?;
        Ok(PassContext::with_module(object.target.arch(), Module::from_object(&object)))
    }

    fn read_assembly(&self, text: &str) -> Outcome<PassContext> {
        let mut assembler = Assembler::new().include_from(&self.folders);
        if let Some(arch) = self.target.arch {
            let target = Target::new(arch).map_err(|error| Failure::Usage(error.to_string()))?;
            assembler = assembler.target(target);
        }
        if self.target.wave64 {
            assembler = assembler.mode(WAVE64);
        }
        for (name, value) in &self.defsym {
            assembler = assembler.define(name, *value);
        }
        PassContext::from_assembly(&assembler, &self.input.name().to_string_lossy(), text)
            .map_err(refuse)
    }
}
