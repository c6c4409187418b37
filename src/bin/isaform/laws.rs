//! `isaform laws`: the round-trip laws, tried on every form, layout and record.

use std::fmt::Display;

use isaform::testing::{self, Trial};

use super::defs;
use super::io::{self, Failure, Outcome};
use super::target::TargetOptions;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    target: TargetOptions,
}

pub fn run(Options { target }: &Options) -> Outcome {
    let mut architectures: Vec<_> =
        testing::in_each_edition(defs::registry().processors()).collect();
    if target.arch.is_some() || target.wave64 || target.llvm.edition.is_some() {
        architectures = vec![target.resolve()?];
    }
    let mut layouts = defs::loaded().map_or(Vec::new(), |it| it.layouts().to_vec());
    let mut records = defs::loaded().map_or(Vec::new(), |it| it.records().to_vec());
    let mut outcome = Ok(());
    let mut tell = |subject: &dyn Display, what: &str, trial: Trial| match trial {
        Ok(count) => io::write(None, format!("{subject}: {count} {what} come back\n").as_bytes()),
        Err(failure) => {
            io::remark("error", failure);
            outcome = Err(Failure::Reported);
            Ok(())
        }
    };
    for arch in architectures {
        tell(&format_args!("{arch:?}"), "instructions", testing::try_every_form(arch))?;
        tell(&format_args!("{arch:?}"), "listings", testing::try_any_bytes(arch))?;
        add_new(&mut layouts, arch.layouts());
        add_new(&mut records, arch.records());
    }
    tell(&"layouts", "values", layouts.into_iter().map(testing::try_layout).sum())?;
    tell(&"records", "values", records.into_iter().map(testing::try_record).sum())?;
    outcome
}

fn add_new<T>(all: &mut Vec<&'static T>, more: &[&'static T]) {
    let new = more.iter().filter(|&&it| !all.iter().any(|&old| std::ptr::eq(old, it)));
    all.extend(new.copied().collect::<Vec<_>>());
}
