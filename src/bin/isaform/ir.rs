//! `isaform ir`: runs passes on the text IR or on assembly, and writes either.

use crate::io::Outcome;
use crate::load::Source;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    source: Source,
}

pub fn run(options: &Options) -> Outcome {
    crate::io::write(None, format!("{:#?}\n", options.source.load()?.module().functions).as_bytes())
}
