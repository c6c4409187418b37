//! `isaform unbundle`, and how the other commands pick one code object out of a bundle.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use isaform::object::bundle::{Bundles, Entry};
use isaform::{Arch, ErrorKind};

use super::defs::registry;
use super::io::{self, Failure, Input, Outcome};

/// How many entries an error lists.
const MAX_LISTED: usize = 40;
/// How many characters of a target go into a file's name.
const MAX_NAME: usize = 64;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    input: Input,
    /// Only the code objects for this processor, with any `:feature+` or `:feature-`
    #[arg(long)]
    arch: Option<String>,
    /// The folder for the code objects, each named after the input and its target
    #[arg(long, value_name = "DIR", required_unless_present = "list")]
    out_dir: Option<PathBuf>,
    /// Show the number, target and size of each, and write no file
    #[arg(long, conflicts_with = "out_dir")]
    list: bool,
    #[command(flatten)]
    choice: Choice,
}

// The options of every command that reads bundles.
#[derive(clap::Args)]
pub struct Choice {
    /// Which code object of a bundle: its number, or its processor with any `:feature+` or
    /// `:feature-`
    #[arg(long, value_name = "N|TARGET")]
    pub entry: Option<String>,
    /// How much compressed bundles may expand to [default: 1024, or 256 times the file]
    #[arg(long, value_name = "MIB")]
    max_expansion: Option<u64>,
}

/// An entry with its number, which counts from one through the whole file.
type Numbered<'a> = (usize, &'a Entry);

pub fn run(options: &Options) -> Outcome {
    let (name, bytes) = (options.input.name(), options.input.bytes()?);
    let bundles = options.choice.open(name, &bytes)?;
    let chosen = options.choice.matches(name, &bundles, options.arch.as_deref())?;
    let Some(folder) = &options.out_dir else { return io::write(None, table(&chosen).as_bytes()) };

    let stem = options.input.file.as_deref().and_then(Path::file_name).filter(|it| *it != "-");
    let labels = labels(bundles.entries());
    fs::create_dir_all(folder).map_err(|error| Failure::in_file(folder, error))?;
    let mut extractor = bundles.extractor();
    for (number, entry) in chosen {
        let contents = extractor.contents(entry).map_err(|error| Failure::in_file(name, error))?;
        let mut file = stem.unwrap_or("bundle".as_ref()).to_owned();
        file.push(format!(".{}.{}", labels[number - 1], Entry::extension(&contents)));
        io::write(Some(&folder.join(file)), &contents)?;
    }
    Ok(())
}

/// A part of a file's name for each entry: its target, and its number if that is needed.
///
/// None leads out of a folder, and no two are equal even where case is ignored.
fn labels(entries: &[Entry]) -> Vec<String> {
    let safe = |it: char| match it {
        '+' | '-' => it,
        _ if it.is_ascii_alphanumeric() => it.to_ascii_lowercase(),
        _ => '_',
    };
    let label = |entry: &Entry| entry.target().chars().take(MAX_NAME).map(safe).collect::<String>();
    let mut counts = HashMap::<_, usize>::new();
    entries.iter().for_each(|entry| *counts.entry(label(entry)).or_default() += 1);
    let labels = entries.iter().map(label).zip(1..);
    labels.map(|(it, number)| if counts[&it] > 1 { format!("{it}.{number}") } else { it }).collect()
}

fn table(entries: &[Numbered<'_>]) -> String {
    let target = |entry: &Entry| entry.target().escape_debug().to_string();
    let width = entries.iter().map(|(_, entry)| target(entry).len()).max().unwrap_or(0);
    entries.iter().fold(String::new(), |mut text, (number, entry)| {
        let note = registry().by_name(entry.processor()).map_or(", no definitions", |_| "");
        _ = writeln!(text, "{number:4}  {:width$}  {} bytes{note}", target(entry), entry.size());
        text
    })
}

/// An error that ends with a list of entries.
fn listing(name: &Path, message: &str, entries: &[Numbered<'_>]) -> Failure {
    let mut text = table(&entries[..entries.len().min(MAX_LISTED)]);
    if entries.len() > MAX_LISTED {
        let more = entries.len() - MAX_LISTED;
        _ = write!(text, "and {more} more, which `isaform unbundle --list` shows");
    }
    Failure::in_file(name, format!("{message}:\n{}", text.trim_end()))
}

impl Choice {
    fn open<'a>(&self, name: &Path, bytes: &'a [u8]) -> Outcome<Bundles<'a>> {
        let limit = self.max_expansion.map(|mebibytes| mebibytes.saturating_mul(1 << 20));
        let bundles = Bundles::read_in(registry(), bytes, limit);
        bundles.map_err(|error| match error.kind() {
            ErrorKind::LimitExceeded => {
                Failure::in_file(name, error.with_help("`--max-expansion MIB` raises it"))
            }
            _ => Failure::in_file(name, error),
        })
    }

    /// The entries that `--entry` and `arch` leave. There is at least one.
    fn matches<'a>(
        &self,
        name: &Path,
        bundles: &'a Bundles<'_>,
        arch: Option<&str>,
    ) -> Outcome<Vec<Numbered<'a>>> {
        let all: Vec<_> = (1..).zip(bundles.entries()).collect();
        if all.is_empty() {
            return Err(Failure::in_file(name, "this bundle holds no code object"));
        }
        let is_chosen = |&(number, entry): &Numbered<'_>| {
            let is_named = |it: &str| it.parse() == Ok(number) || entry.is_for(it);
            arch.is_none_or(|it| entry.is_for(it)) && self.entry.as_deref().is_none_or(is_named)
        };
        let chosen: Vec<_> = all.iter().copied().filter(is_chosen).collect();
        if chosen.is_empty() {
            let asked = [("--arch", arch), ("--entry", self.entry.as_deref())].into_iter();
            let asked: Vec<_> =
                asked.filter_map(|(flag, it)| Some(format!("{flag} {}", it?))).collect();
            return Err(listing(
                name,
                &format!("nothing matches `{}`; it holds", asked.join(" ")),
                &all,
            ));
        }
        Ok(chosen)
    }

    /// The one code object of a bundle that the options leave, and what messages call it.
    pub fn pick<'a>(
        &self,
        name: &Path,
        bytes: &'a [u8],
        arch: Option<&Arch>,
    ) -> Outcome<(Cow<'a, [u8]>, PathBuf)> {
        let bundles = self.open(name, bytes)?;
        let chosen = self.matches(name, &bundles, arch.map(Arch::name))?;
        let [(_, entry)] = chosen[..] else {
            let is_mixed = chosen.iter().any(|it| it.1.processor() != chosen[0].1.processor());
            let flags = if is_mixed { "`--arch` or `--entry N`" } else { "`--entry N`" };
            let message = format!("pick one of these {} code objects with {flags}", chosen.len());
            return Err(listing(name, &message, &chosen));
        };
        let contents = bundles.contents(entry).map_err(|error| Failure::in_file(name, error))?;
        Ok((contents, format!("{} ({})", name.display(), entry.target().escape_debug()).into()))
    }
}
