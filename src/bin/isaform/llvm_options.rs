//! The options of `clang` and `llvm-mc` that `asm` takes, so that a build changes one word.
//!
//! An option is obeyed, or cannot change what those programs make, or is a usage error.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use clap::{Args, Command};
use isaform::asm::Assembler;
use isaform::object::{Setting, Target};

use super::defs::registry;
use super::io::{self, Failure, Outcome};

/// Each passes the next argument on to the assembler.
const FORWARDING: [&str; 3] = ["-Xassembler", "-Xclangas", "-mllvm"];
/// Flags that only a compiler heeds, or that ask for what is always so. `*` is any text.
const INERT: [&str; 17] = [
    "-O*",
    "-W*",
    "-std=*",
    "--rocm-path=*",
    "-fPIC",
    "-fpic",
    "-fintegrated-as",
    "-fuse-ld=lld",
    "-nogpulib",
    "-nogpuinc",
    "-nostdlib",
    "-shared",
    "-pipe",
    "-Qunused-arguments",
    "-assemble",
    "-MD",
    "-MMD",
];
/// The feature for a wave size is this and the number of lanes, and the mode is `wave` and that.
const WAVE_SIZE: &str = "wavefrontsize";

#[derive(Args)]
#[group(skip)]
#[command(
    next_help_heading = "Options of clang and llvm-mc, with one dash or two",
    args_override_self = true
)]
pub struct LlvmOptions {
    /// The triple. As in clang, the output is linked unless there is `-c`
    #[arg(long, value_name = "TRIPLE", conflicts_with_all = ["arch", "triple"])]
    target: Option<String>,
    /// The triple
    #[arg(long, conflicts_with = "arch")]
    triple: Option<String>,
    /// What llvm-mc calls `-arch`: a triple's first part.
    #[arg(long, hide = true, conflicts_with = "arch")]
    machine: Option<String>,
    /// The processor, with any `:feature+` or `:feature-`
    #[arg(long, value_name = "PROCESSOR", conflicts_with = "arch")]
    mcpu: Option<String>,
    /// The processor, unless there is `-mcpu`
    #[arg(long, value_name = "PROCESSOR", conflicts_with = "arch", value_delimiter = ',')]
    offload_arch: Vec<String>,
    /// Features, as in `+xnack,-sramecc`; `-mFEATURE` and `-mno-FEATURE` set one each
    #[arg(long, alias = "target-feature", value_name = "LIST")]
    #[arg(value_delimiter = ',', allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// The code object version, unless the source names one
    #[arg(long, alias = "amdhsa-code-object-version", value_name = "N")]
    mcode_object_version: Option<u64>,
    /// Write a relocatable object, whatever its name
    #[arg(short = 'c', conflicts_with = "emit")]
    compile: bool,
    /// Write a relocatable object, whatever its name
    #[arg(long, value_name = "TYPE", value_parser = ["obj"], conflicts_with = "emit")]
    filetype: Option<String>,
    /// The language; there is no C preprocessor
    #[arg(short = 'x', value_parser = ["assembler"])]
    language: Option<String>,
    /// Show no warnings
    #[arg(short = 'w', short_alias = 'W', long)]
    pub no_warn: bool,
    /// Fail if there is a warning
    #[arg(long)]
    pub fatal_warnings: bool,
    /// What clang passes to its preprocessor or its compiler, and to no assembler.
    #[arg(
        short = 'D',
        short_alias = 'U',
        long = "Xclang",
        hide = true,
        allow_hyphen_values = true
    )]
    unused: Vec<String>,
    /// For a file of dependencies, which clang does not write for plain assembly.
    #[arg(long = "MF", aliases = ["MT", "MQ"], hide = true)]
    dependencies: Vec<OsString>,
}

/// The command line, with the options of `asm` spelt as `clap` reads them.
pub fn respell(arguments: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments = arguments.into_iter();
    let mut spelt: Vec<_> = arguments.by_ref().take(2).collect();
    if spelt.get(1).is_some_and(|command| command == "asm") {
        let options = super::asm::Options::augment_args(Command::new("asm"));
        let mut words = unwrap_forwarded(&mut arguments).into_iter();
        while let Some(word) = words.next() {
            match word.to_str() {
                Some("--") => spelt.extend([word].into_iter().chain(&mut words)),
                Some(text) if text.starts_with('-') => {
                    let Some(text) = respell_option(&options, text) else { continue };
                    // A value may itself start with a dash.
                    let value = if takes_value(&options, &text) { words.next() } else { None };
                    spelt.extend([text.into()].into_iter().chain(value));
                }
                _ => spelt.push(word),
            }
        }
    }
    spelt.extend(arguments);
    spelt
}

/// Turns `-Wa,a,b` and `-Xassembler a` into the arguments that they carry.
fn unwrap_forwarded(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let unwrap = |argument: OsString| {
        let text = argument.to_str().unwrap_or_default();
        let (name, carried) = text.split_once('=').map_or((text, None), |it| (it.0, Some(it.1)));
        match text.strip_prefix("-Wa,") {
            Some(list) => list.split(',').map(OsString::from).collect(),
            None if FORWARDING.contains(&name) => Vec::from_iter(carried.map(OsString::from)),
            None => vec![argument],
        }
    };
    arguments.flat_map(unwrap).collect()
}

/// None if the option makes no difference.
fn respell_option(options: &Command, text: &str) -> Option<String> {
    let (word, name) = (&text[1..], text[1..].split('=').next().unwrap_or_default());
    if text.len() <= 2 && text != "-O" {
        return Some(text.into());
    }
    if is_among(&INERT, text) && !text.starts_with("-Wl,") {
        return None;
    }
    let has_joined_value = text.get(..2).is_some_and(|short| takes_value(options, short));
    Some(if word.starts_with('-') || has_joined_value {
        text.into()
    } else if name == "arch" {
        text.replacen(name, "-machine", 1)
    } else if let Some(feature) = word.strip_prefix('m')
        && name == word
        && !takes_value(options, &format!("-{text}"))
    {
        let (sign, feature) = feature.strip_prefix("no-").map_or(('+', feature), |it| ('-', it));
        format!("--mattr={sign}{}", feature.replace("sram-ecc", "sramecc"))
    } else {
        format!("-{text}")
    })
}

/// Whether `flag` is one of `patterns`, in which a last `*` is any text.
pub fn is_among(patterns: &[&str], flag: &str) -> bool {
    patterns.iter().any(|it| it.strip_suffix('*').map_or(*it == flag, |it| flag.starts_with(it)))
}

/// Whether `text` is the bare name of an option that takes a value.
fn takes_value(options: &Command, text: &str) -> bool {
    options.get_arguments().filter(|it| it.get_action().takes_values()).any(|it| {
        let long = it.get_long().into_iter().chain(it.get_all_aliases().unwrap_or_default());
        let short =
            it.get_short().into_iter().chain(it.get_all_short_aliases().unwrap_or_default());
        let mut names = long.map(|it| format!("--{it}")).chain(short.map(|it| format!("-{it}")));
        names.any(|name| name == text)
    })
}

fn usage(error: impl ToString) -> Failure {
    Failure::Usage(error.to_string())
}

impl LlvmOptions {
    /// Whether the options ask for a relocatable object.
    pub fn wants_object(&self) -> bool {
        self.compile || self.filetype.is_some()
    }

    /// Whether this is a command line of clang's.
    pub fn is_clang(&self) -> bool {
        self.compile || self.target.is_some()
    }

    /// Refuses a file that clang would preprocess: its `#if` would be a comment here.
    pub fn check_language(&self, file: &Path) -> Outcome {
        if self.is_clang()
            && self.language.is_none()
            && file.extension().is_some_and(|it| it == "S")
        {
            let advice = "run `clang -E` on it first, or give `-x assembler` if it needs none";
            let file = file.display();
            return Err(usage(format!("{file}: isaform has no C preprocessor; {advice}")));
        }
        Ok(())
    }

    /// An assembler for the target that the options describe. `arch` is that of `--arch`.
    pub fn assembler(&self, arch: Option<Target>) -> Outcome<Assembler> {
        for value in self.unused.iter().filter(|_| !self.no_warn) {
            io::remark("warning", format!("`{value}` is unused; `--defsym` sets a symbol"));
        }
        let triple = [&self.target, &self.triple, &self.machine].into_iter().flatten().next();
        let triple = triple.map(String::as_str);
        let named = match (self.processor()?, triple) {
            (Some(processor), _) => Some(parse_target(triple, processor).map_err(usage)?),
            // Some triples imply a processor.
            (None, Some(_)) => parse_target(triple, "").ok(),
            (None, None) => arch,
        };
        let usual = || registry().default_arch().map_or("", |arch| arch.name());
        let mut target = named.map_or_else(|| parse_target(triple, usual()), Ok).map_err(usage)?;
        if let Some(version) = self.mcode_object_version {
            target = target.with_version(version).map_err(usage)?;
        }
        let mut assembler = Assembler::new().registry(registry());
        if triple.is_some() {
            assembler = assembler.system(target.system());
        }
        if let Some(mode) = self.mode()? {
            if named.is_some() && target.arch().in_mode(&mode).is_none() {
                return Err(usage(format!("{} has no {mode} mode", target.arch())));
            }
            assembler = assembler.mode(mode);
        }
        for (name, _) in self.features().filter(|it| it.1 == Setting::On && is_condition(it.0)) {
            assembler = assembler.condition(name);
        }
        for (name, setting) in self.features().filter(|it| changes_target(it.0)) {
            if named.is_none() {
                return Err(usage(format!("the feature `{name}` needs a processor; give `-mcpu`")));
            }
            target = with_feature(target, name, setting)?;
        }
        Ok(match named {
            Some(_) => assembler.target(target),
            None => assembler.default_target(target),
        })
    }

    fn processor(&self) -> Outcome<Option<&str>> {
        match (&self.mcpu, &*self.offload_arch) {
            (None, [first, others @ ..]) if others.iter().any(|other| other != first) => {
                Err(usage("a source is for one processor, and `--offload-arch` names several"))
            }
            (mcpu, others) => Ok(mcpu.as_ref().or(others.first()).map(String::as_str)),
        }
    }

    /// Each feature that the options name, with the last setting that they give it.
    fn features(&self) -> impl Iterator<Item = (&str, Setting)> {
        let features = self.mattr.iter().filter(|it| !it.is_empty()).map(|it| {
            let on = (it.strip_prefix('+').unwrap_or(it), Setting::On);
            it.strip_prefix('-').map_or(on, |name| (name, Setting::Off))
        });
        features.collect::<BTreeMap<_, _>>().into_iter()
    }

    /// Turning a wave size off leaves the usual one, as in LLVM.
    fn mode(&self) -> Outcome<Option<String>> {
        let on = self.features().filter(|&(_, setting)| setting == Setting::On);
        let mut sizes = on.filter_map(|(name, _)| name.strip_prefix(WAVE_SIZE));
        match (sizes.next(), sizes.next()) {
            (size, None) => Ok(size.map(|lanes| format!("wave{lanes}"))),
            _ => Err(usage("the options ask for two sizes of wave")),
        }
    }
}

/// Joins a triple, which may lack parts, and a processor.
fn parse_target(triple: Option<&str>, processor: &str) -> isaform::Result<Target> {
    let Some(triple) = triple else { return Target::parse_in(registry(), processor) };
    let parse = |triple: &str| {
        let missing = "-".repeat(3usize.saturating_sub(triple.matches('-').count()));
        Target::parse_in(registry(), &format!("{triple}{missing}-{processor}"))
    };
    match triple.matches('-').count() {
        // LLVM takes the second of two parts for a system if it knows one by that name.
        1 => parse(&triple.replace('-', "--")).or_else(|_| parse(triple)),
        _ => parse(triple),
    }
}

/// False for a wave size, for the dialect of 16-bit registers (both are always read), and for what
/// only changes the defaults of a record.
fn changes_target(feature: &str) -> bool {
    !(feature.starts_with(WAVE_SIZE) || feature == "real-true16" || is_condition(feature))
}

fn is_condition(feature: &str) -> bool {
    let mut records = registry().iter().flat_map(|arch| arch.records());
    records.any(|record| record.conditions().any(|it| it == feature))
}

fn with_feature(target: Target, name: &str, setting: Setting) -> Outcome<Target> {
    // Builds turn a feature off for all their processors, whether each has it or not.
    let has_it = |target: &Target| target.feature(name) != Setting::Unsupported;
    let mut all = registry().iter().flat_map(Target::new);
    if setting == Setting::Off && !has_it(&target) && all.any(|it| has_it(&it)) {
        return Ok(target);
    }
    target.with_feature(name, setting).map_err(usage)
}
