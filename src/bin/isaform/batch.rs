//! Converts one file or many, on several cores, where one bad file does not stop the others.

use std::collections::HashMap;
use std::io::{IsTerminal, Write, stderr};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, thread};

use indicatif::ProgressBar;
use isaform::diagnostics::{Diagnostics, SourceFile};

use super::io::{self, Failure, Input, Outcome};
use super::{interrupt, output};

// The inputs of a command, and where its outputs go.
#[derive(clap::Args, Clone)]
pub struct Batch {
    /// The inputs; standard input if there is none, or for `-`
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The output for one input; standard output if it is missing or `-`
    #[arg(short, long, value_name = "OUT", conflicts_with = "out_dir")]
    pub output: Option<PathBuf>,
    /// The folder for the outputs, each named after its input
    #[arg(long, value_name = "DIR")]
    pub out_dir: Option<PathBuf>,
    /// How many files to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

/// One input, and where its output goes.
pub struct Job {
    pub input: Input,
    /// Standard output if there is none.
    pub output: Option<PathBuf>,
    progress: ProgressBar,
}

impl Job {
    /// One that runs by itself.
    pub fn new(file: Option<&PathBuf>, output: Option<PathBuf>) -> Self {
        Self { input: Input { file: file.cloned() }, output, progress: ProgressBar::hidden() }
    }

    /// Writes the whole output, or leaves the file as it was.
    pub fn write(&self, bytes: &[u8]) -> Outcome {
        io::write(self.output.as_deref(), bytes)
    }

    /// Shows messages in one piece, clear of the progress bar and of other jobs' messages.
    pub fn report(&self, diagnostics: &Diagnostics) {
        if !diagnostics.is_empty() {
            self.progress.suspend(|| report(diagnostics));
        }
    }
}

/// Shows messages on standard error, in colour if that is a terminal.
pub fn report(diagnostics: &Diagnostics) {
    _ = stderr().write_all(diagnostics.render(wants_colour(&stderr())).as_bytes());
}

pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
}

/// Shows `errors`, whose spans lie in `source`.
pub fn refuse(source: &SourceFile<'_>, errors: &[isaform::Error]) -> Failure {
    report(&errors.iter().map(|error| source.diagnose(error)).collect());
    Failure::Reported
}

impl Batch {
    /// Calls `convert` for each input. Under `--out-dir`, the outputs' names end in `extension`.
    pub fn run(&self, extension: &str, convert: impl Fn(&Job) -> Outcome + Sync) -> Outcome {
        match (&self.out_dir, &*self.files) {
            (Some(folder), _) => self.run_many(folder, extension, convert),
            (None, [] | [_]) => convert(&Job::new(self.files.first(), self.output.clone())),
            (None, _) => Err(Failure::Usage("several inputs need `--out-dir`".into())),
        }
    }

    fn run_many(
        &self,
        folder: &Path,
        extension: &str,
        convert: impl Fn(&Job) -> Outcome + Sync,
    ) -> Outcome {
        let outputs = self.outputs(folder, extension)?;
        // A job could otherwise overwrite an input that a later job has yet to read.
        self.files.iter().for_each(|file| output::protect(file, file));
        outputs.iter().try_for_each(|(_, path)| output::refuse_input(path))?;
        interrupt::prepare();
        fs::create_dir_all(folder).map_err(|error| Failure::in_file(folder, error))?;
        // It draws only on a terminal.
        let progress = ProgressBar::new(outputs.len() as u64);
        let (next, failed) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = || {
            while let Some(&(file, ref output)) = outputs.get(next.fetch_add(1, Ordering::Relaxed))
            {
                let input = Input { file: Some(file.into()) };
                let job = Job { input, output: Some(output.clone()), progress: progress.clone() };
                if let Err(failure) = convert(&job) {
                    failed.fetch_add(1, Ordering::Relaxed);
                    progress.suspend(|| io::exit_code(Err(failure)));
                }
                progress.inc(1);
            }
        };
        let jobs = self.jobs.or(thread::available_parallelism().ok()).map_or(1, usize::from);
        thread::scope(|scope| {
            for _ in 1..jobs.min(outputs.len()) {
                // The threads that do start share all the work.
                _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        progress.finish_and_clear();
        match failed.into_inner() {
            0 => Ok(()),
            failed => Err(Failure::Input(format!("{failed} of {} files failed", outputs.len()))),
        }
    }

    /// Pairs each input with its output, which must not be another's too.
    fn outputs(&self, folder: &Path, extension: &str) -> Outcome<Vec<(&Path, PathBuf)>> {
        let unnamed =
            || Failure::Usage("`--out-dir` needs files, to name the outputs after".into());
        if self.files.is_empty() {
            return Err(unnamed());
        }
        let mut taken = HashMap::new();
        let pairs = self.files.iter().map(|file| {
            let name = file.file_name().filter(|name| *name != "-").ok_or_else(unnamed)?;
            let output = folder.join(name).with_extension(extension);
            let Some(other) = taken.insert(output.clone(), file) else {
                return Ok((&**file, output));
            };
            let [first, second, output] = [other, file, &output].map(|path| path.display());
            Err(Failure::Usage(format!("{first} and {second} would both be written to {output}")))
        });
        pairs.collect()
    }
}
