//! `--defs`: the processors that all commands know, if they are not the built-in ones.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use isaform::Registry;
use isaform::definitions::Definitions;
use isaform::layout::{Layout, RecordLayout};

use super::io::{self, Failure, Outcome};
use super::target::TargetOptions;

const OPTION: &str = "--defs";

static LOADED: OnceLock<Definitions> = OnceLock::new();

#[derive(clap::Args)]
pub struct Options {
    /// Use the architecture in this folder of TOML, and not the built-in ones
    #[arg(long, value_name = "DIR", global = true, display_order = 900)]
    defs: Option<PathBuf>,
}

/// Reads the folder that `arguments` name, if any. This comes before they are parsed, since the
/// folder decides which values other options can have.
pub fn load(arguments: &[OsString]) -> Outcome {
    let options = || arguments.iter().take_while(|it| *it != "--");
    let apart = options().skip_while(|it| *it != OPTION).nth(1).map(PathBuf::from);
    let joined = || options().find_map(|it| it.to_str()?.strip_prefix(OPTION)?.strip_prefix('='));
    let Some(folder) = apart.or_else(|| joined().map(PathBuf::from)) else { return Ok(()) };
    let definitions = Definitions::load(folder).map_err(|faults| {
        faults.iter().for_each(|fault| io::remark("error", fault));
        Failure::Reported
    })?;
    LOADED.get_or_init(|| definitions);
    Ok(())
}

/// What `--defs` has read.
pub fn loaded() -> Option<&'static Definitions> {
    LOADED.get()
}

/// The layouts and the records of the chosen processor, or else those of a folder that has none.
pub struct Layouts {
    /// What a message calls their owner.
    pub owner: &'static str,
    pub immediates: &'static [&'static Layout],
    pub records: &'static [&'static RecordLayout],
}

impl Layouts {
    pub fn of(target: TargetOptions) -> Outcome<Self> {
        Ok(match loaded().filter(|it| it.arch().is_none()) {
            Some(it) => {
                Self { owner: "the folder", immediates: it.layouts(), records: it.records() }
            }
            None => {
                let arch = target.resolve()?;
                Self { owner: arch.name(), immediates: arch.layouts(), records: arch.records() }
            }
        })
    }
}

/// The processors that names stand for.
pub fn registry() -> Registry {
    loaded().map(Definitions::registry).unwrap_or_default()
}
