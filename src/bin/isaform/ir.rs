//! `isaform ir`: runs passes on the text IR or on assembly, and writes either.

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::PossibleValuesParser;
use isaform::Arch;
use isaform::ir::{Emitter, PassContext, PassManager, Timeline, passes};

use super::batch::report;
use super::io::{self, Failure, Outcome};
use super::load::{Content, Source, refuse};

/// Stands for every pass that the processor has a model for.
const ALL: &str = "all";

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    source: Source,
    /// The passes to run, in this order
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = pass_names())]
    passes: Vec<String>,
    /// What to write
    #[arg(long, value_name = "KIND", default_value = "asm")]
    emit: Kind,
    /// Draw when each instruction issues and is done, in place of the code
    #[arg(long, conflicts_with = "emit")]
    timeline: bool,
    /// Draw only this kernel or function
    #[arg(long, value_name = "NAME", requires = "timeline")]
    kernel: Option<String>,
    /// Draw one trip, in the steady state, of the smallest loop around this label
    #[arg(long = "loop", value_name = "LABEL", requires = "timeline")]
    label: Option<String>,
    /// The output; standard output if it is missing or `-`
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Assembly")]
    assembly: Assembly,
}

#[derive(clap::Args)]
struct Assembly {
    /// How to spell it
    #[arg(long, default_value = "llvm")]
    style: Style,
    /// End each instruction with `// issue=N latency=M`
    #[arg(long)]
    cycles: bool,
    /// Leave out comments
    #[arg(long)]
    no_comments: bool,
    /// Write a blank line after each instruction
    #[arg(long)]
    blank_lines: bool,
    /// The blanks before an instruction [default: 4]
    #[arg(long, value_name = "N")]
    indent: Option<u8>,
    /// How wide a line is made before its comment [default: 51]
    #[arg(long, value_name = "N")]
    comment_column: Option<u8>,
    /// Write these registers as `v[NAME+0]` and so on
    #[arg(long = "name", value_name = "NAME=REGISTERS")]
    names: Vec<String>,
    /// Write only what llvm-mc reads; anything else becomes data, with its text in a comment
    #[arg(long)]
    portable: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Asm,
    Ir,
}

#[derive(Clone, Copy, ValueEnum)]
enum Style {
    Llvm,
    Stinkytofu,
}

fn pass_names() -> PossibleValuesParser {
    PossibleValuesParser::new(passes::ON_REQUEST.iter().chain(passes::NAMES).copied().chain([ALL]))
}

pub fn run(options: &Options) -> Outcome {
    let mut context = match options.source.read()? {
        Content::Ir(converter, text) if options.emit == Kind::Ir && options.passes.is_empty() => {
            let mut parsed = converter.parse(&text).map_err(refuse)?;
            report(&converter.fill_cycles(&mut parsed));
            return options.write(&parsed.to_string());
        }
        Content::Object(_) if !options.timeline => {
            let advice = "this is a code object; `isaform disasm` makes a source of it";
            return Err(Failure::in_file(options.source.input.name(), advice));
        }
        content => content.into_context()?,
    };
    let arch = context.arch();
    let chosen = options.passes.iter().flat_map(|name| match passes::by_name(name) {
        Some(pass) => vec![pass],
        None => passes::pipeline(arch).collect(),
    });
    let outcome = chosen.collect::<PassManager>().run(&mut context);
    report(context.warnings());
    outcome.map_err(refuse)?;
    let text = match options.emit {
        _ if options.timeline => options.timelines(&context)?,
        Kind::Ir => context.module().to_string(),
        Kind::Asm => options.assembly.emitter(arch)?.emit(context.module()).map_err(refuse)?,
    };
    options.write(&text)
}

impl Options {
    fn timelines(&self, context: &PassContext) -> Outcome<String> {
        let (kernel, label) = (self.kernel.as_deref(), self.label.as_deref());
        let picked = Timeline::pick(context.arch(), context.module(), kernel, label);
        let picked = picked.map_err(|error| Failure::in_file(self.source.input.name(), error))?;
        Ok(picked.iter().map(|it| format!("{it}\n")).collect::<Vec<_>>().join("\n"))
    }

    fn write(&self, text: &str) -> Outcome {
        if let Some(at) = text.find(char::REPLACEMENT_CHARACTER) {
            let (input, line) =
                (self.source.input.name().display(), text[..at].split('\n').count());
            let loss = format!("are U+FFFD in the output, first in its line {line}");
            io::remark("warning", format!("{input}: bytes that are not UTF-8 {loss}"));
        }
        io::write(self.output.as_deref(), text.as_bytes())
    }
}

impl Assembly {
    fn emitter(&self, arch: &Arch) -> Outcome<Emitter> {
        let mut emitter = match self.style {
            Style::Llvm => Emitter::new(),
            Style::Stinkytofu => Emitter::stinkytofu(),
        };
        emitter.cycles |= self.cycles;
        (emitter.comments, emitter.blank_lines, emitter.portable) =
            (!self.no_comments, self.blank_lines, self.portable);
        emitter.indent = self.indent.map_or(emitter.indent, usize::from);
        emitter.comment_column = self.comment_column.map_or(emitter.comment_column, usize::from);
        for text in &self.names {
            let (name, registers) = text.split_once('=').unwrap_or((text, ""));
            let registers = arch.parse_register(registers);
            let registers =
                registers.map_err(|error| Failure::Usage(format!("--name {text}: {error}")))?;
            emitter.names.push((name.into(), registers));
        }
        Ok(emitter)
    }
}
