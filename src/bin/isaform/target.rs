//! The options that choose a processor.

use std::collections::BTreeMap;

use isaform::Arch;

use super::defs::registry;
use super::io::{Failure, Outcome};

/// The mode that `--wave64` asks for.
pub const WAVE64: &str = "wave64";

#[derive(clap::Args, Clone, Copy)]
pub struct TargetOptions {
    /// The processor; by default what the input names, or else the default one
    #[arg(long, value_parser = parse_arch)]
    pub arch: Option<&'static Arch>,
    /// Use 64 lanes a wave, where 32 is usual
    #[arg(long)]
    pub wave64: bool,
    #[command(flatten)]
    pub llvm: EditionOption,
}

#[derive(clap::Args, Clone, Copy, Default)]
pub struct EditionOption {
    /// Whose encodings to follow where they differ; by default what the input shows, or else 22
    #[arg(long = "llvm", value_name = "22|24", value_parser = parse_edition)]
    pub edition: Option<&'static str>,
}

/// The definitions call each edition `llvm` and a number.
fn parse_edition(number: &str) -> Result<&'static str, String> {
    let editions = registry().iter().flat_map(|arch| arch.editions()).filter_map(Arch::edition);
    let known: BTreeMap<_, _> =
        editions.filter_map(|it| Some((it.strip_prefix("llvm")?, it))).collect();
    let numbers = || known.keys().copied().collect::<Vec<_>>().join(", ");
    known.get(number).copied().ok_or_else(|| format!("the known versions are {}", numbers()))
}

fn parse_arch(name: &str) -> Result<&'static Arch, String> {
    let known = || registry().iter().map(|arch| arch.name()).collect::<Vec<_>>().join(", ");
    registry().by_name(name).ok_or_else(|| format!("the known processors are {}", known()))
}

impl TargetOptions {
    /// The processor for input that names none.
    pub fn resolve(self) -> Outcome<&'static Arch> {
        let arch = self.arch.or_else(|| registry().default_arch());
        self.in_mode(
            arch.ok_or_else(|| Failure::Usage("the definitions have no processor".into()))?,
        )
    }

    /// The processor for bare code, in the edition that the code shows unless the options name one.
    pub fn resolve_for(self, code: &[u8]) -> Outcome<&'static Arch> {
        let arch = self.resolve()?;
        self.in_mode(arch.edition_of(code).unwrap_or(arch))
    }

    /// `arch` in the mode and the edition that the options ask for.
    pub fn in_mode(self, arch: &'static Arch) -> Outcome<&'static Arch> {
        let lacking = |what: String| Failure::Usage(format!("{arch} has no {what}"));
        let edition = self
            .llvm
            .edition
            .map(|it| arch.in_edition(it).ok_or_else(|| lacking(format!("edition {it}"))));
        let in_edition = edition.transpose()?.unwrap_or(arch);
        Ok(match self.wave64 {
            true => in_edition.in_mode(WAVE64).ok_or_else(|| lacking(format!("{WAVE64} mode")))?,
            false => in_edition,
        })
    }
}
