//! The options that choose a processor.

use isaform::{ARCHITECTURES, Arch};

use crate::io::{Failure, Outcome};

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
}

fn parse_arch(name: &str) -> Result<&'static Arch, String> {
    let known = || ARCHITECTURES.iter().map(|arch| arch.name()).collect::<Vec<_>>().join(", ");
    Arch::by_name(name).ok_or_else(|| format!("the known processors are {}", known()))
}

impl TargetOptions {
    /// The processor for input that names none.
    pub fn resolve(self) -> Outcome<&'static Arch> {
        let arch = self.arch.or_else(Arch::default_arch);
        self.in_mode(arch.ok_or_else(|| Failure::Usage("this build has no architecture".into()))?)
    }

    /// `arch` in the mode that the options ask for.
    pub fn in_mode(self, arch: &'static Arch) -> Outcome<&'static Arch> {
        match self.wave64 {
            true => arch
                .in_mode(WAVE64)
                .ok_or_else(|| Failure::Usage(format!("{arch} has no {WAVE64} mode"))),
            false => Ok(arch),
        }
    }
}
