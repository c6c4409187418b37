//! `isaform diff`: what differs between two kernels.

use std::io::stdout;
use std::path::PathBuf;

use isaform::info::Diff;

use super::batch::wants_colour;
use super::io::{self, Failure, Input, Outcome};
use super::load::Reader;

#[derive(clap::Args)]
pub struct Options {
    /// The first version: a code object, assembly or the text IR; standard input for `-`
    #[arg(value_name = "A")]
    old: PathBuf,
    /// The second version
    #[arg(value_name = "B")]
    new: PathBuf,
    /// Only the kernel of this name; give it twice for another name in B
    #[arg(long, value_name = "K")]
    kernel: Vec<String>,
    #[command(flatten)]
    reader: Reader,
}

pub fn run(options: &Options) -> Outcome {
    let names = match &options.kernel[..] {
        [] => None,
        [both] => Some([&**both; 2]),
        [old, new] => Some([&**old, new]),
        _ => return Err(Failure::Usage("`--kernel` can be given at most twice".into())),
    };
    let inputs = [&options.old, &options.new].map(|path| Input { file: Some(path.clone()) });
    Input::refuse_shared(&inputs)?;
    let (old, new) = (options.reader.object(&inputs[0])?, options.reader.object(&inputs[1])?);
    let diff = Diff::of_kernels([&old, &new], names).map_err(|error| {
        let [old, new] = inputs.each_ref().map(|it| it.name().display());
        Failure::Input(format!("{old} and {new}: {error}"))
    })?;
    if !diff.has_kernels {
        io::remark("note", "neither has a kernel, so only their code is compared");
    }
    io::verdict(&diff.render(wants_colour(&stdout())), !diff.is_empty())
}
