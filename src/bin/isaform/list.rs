//! `isaform list`: the names that other commands take.

use clap::ValueEnum;

use crate::defs::registry;
use crate::explain::texts;
use crate::imm::layout_names;
use crate::io::{self, Outcome};
use crate::target::TargetOptions;

#[derive(clap::Args)]
pub struct Options {
    /// What to list
    #[arg(default_value = "architectures")]
    what: Topic,
    #[command(flatten)]
    target: TargetOptions,
    /// Write a JSON array, and not one name a line
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Topic {
    /// What `--arch` takes
    #[value(aliases = ["archs", "processors"])]
    Architectures,
    /// What `imm` takes
    Layouts,
    /// What `record` takes
    Records,
    /// The instructions, without their aliases
    #[value(alias = "instructions")]
    Mnemonics,
}

pub fn run(options: &Options) -> Outcome {
    let arch = options.target.resolve()?;
    let mut names: Vec<String> = match options.what {
        Topic::Architectures => registry().iter().map(|it| it.name().into()).collect(),
        Topic::Layouts => layout_names(arch).collect(),
        Topic::Records => arch.records().iter().map(|it| it.name().into()).collect(),
        Topic::Mnemonics => arch.opcodes().map(|it| it.name().into()).collect(),
    };
    names.sort();
    let text = if options.json { texts(names).to_string() } else { names.join("\n") };
    io::write(None, (text + "\n").as_bytes())
}
