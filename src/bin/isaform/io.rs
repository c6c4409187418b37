//! Input, output and exit status, the same for every subcommand.

use std::fmt::Display;
use std::fs;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use isaform::diagnostics::SourceFile;
use isaform::text;

use super::{batch, large_file, output};

const STDIN: &str = "/dev/stdin";
const STDOUT: &str = "/dev/stdout";

/// Why a command stopped.
pub enum Failure {
    /// Bad input, not yet reported.
    Input(String),
    /// Bad input that the command has already reported.
    Reported,
    /// Options that cannot be obeyed.
    Usage(String),
    /// Nobody reads the output any more.
    ClosedPipe,
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Input(error.to_string()),
        }
    }
}

impl Failure {
    /// A fault of a whole file.
    pub fn in_file(path: &Path, error: impl Display) -> Self {
        Self::Input(format!("{}: {error}", path.display()))
    }
}

pub fn exit_code(outcome: Outcome) -> u8 {
    let (message, code) = match outcome {
        Ok(()) | Err(Failure::ClosedPipe) => return 0,
        Err(Failure::Reported) => return 1,
        Err(Failure::Input(message)) => (message, 1),
        Err(Failure::Usage(message)) => (message, 2),
    };
    remark("error", message);
    code
}

/// Shows a message that has no place in a source, on standard error.
pub fn remark(severity: &str, message: impl Display) {
    _ = writeln!(io::stderr(), "{severity}: {message}");
}

// A file, or standard input.
#[derive(clap::Args)]
pub struct Input {
    /// The input; standard input if it is missing or `-`
    pub file: Option<PathBuf>,
}

impl Input {
    fn path(&self) -> Option<&Path> {
        self.file.as_deref().filter(|path| *path != Path::new("-"))
    }

    /// Fails if more than one of `inputs` is standard input, which can be read only once.
    pub fn refuse_shared<'a>(inputs: impl IntoIterator<Item = &'a Self>) -> Outcome {
        match inputs.into_iter().filter(|it| it.path().is_none()).count() {
            0 | 1 => Ok(()),
            _ => Err(Failure::Usage("only one input can be standard input".into())),
        }
    }

    /// What messages call it.
    pub fn name(&self) -> &Path {
        self.path().unwrap_or(Path::new("<stdin>"))
    }

    /// Reads it all. From then on it cannot be an output.
    pub fn bytes(&self) -> Outcome<Vec<u8>> {
        output::protect(self.path().unwrap_or(Path::new(STDIN)), self.name());
        let mut bytes = Vec::new();
        match self.path() {
            Some(path) => fs::read(path),
            None => io::stdin().read_to_end(&mut bytes).map(|_| bytes),
        }
        .map_err(|error| Failure::in_file(self.name(), error))
    }

    /// As [`Self::bytes`], for an input that may be large and need not be owned.
    pub fn with_bytes<T>(&self, then: impl FnOnce(&[u8]) -> Outcome<T>) -> Outcome<T> {
        let Some(bytes) = self.path().and_then(large_file::read) else {
            return then(&self.bytes()?);
        };
        output::protect(self.name(), self.name());
        then(&bytes)
    }

    pub fn text(&self) -> Outcome<String> {
        let text = text::decode(&self.bytes()?).into_owned();
        self.check_line_breaks(&text).map(|()| text)
    }

    pub fn check_line_breaks(&self, text: &str) -> Outcome {
        text::check_line_breaks(text).map_err(|error| {
            // With the lines as they were meant, the message quotes only one.
            let lines = text.replace("\r\n", " \n").replace('\r', "\n");
            batch::refuse(&SourceFile::new(self.name().display().to_string(), lines), &[error])
        })
    }
}

/// Writes one answer for each line, or `error: …` in its place.
pub fn answer_lines<'a, T: Display, E: Display>(
    lines: impl IntoIterator<Item = &'a str>,
    mut answer: impl FnMut(&'a str) -> Result<T, E>,
) -> Outcome {
    output::refuse_input(Path::new(STDOUT))?;
    let mut out = BufWriter::new(io::stdout().lock());
    let mut outcome = Ok(());
    for line in lines {
        match answer(line) {
            Ok(answer) => writeln!(out, "{answer}")?,
            Err(error) => {
                writeln!(out, "error: {error}")?;
                outcome = Err(Failure::Reported);
            }
        }
    }
    out.flush()?;
    outcome
}

/// Writes a command's answer. With `has_found`, the status is 1 even if nobody reads it.
pub fn verdict(text: &str, has_found: bool) -> Outcome {
    match write(None, text.as_bytes()) {
        Ok(()) | Err(Failure::ClosedPipe) if has_found => Err(Failure::Reported),
        outcome => outcome,
    }
}

/// Writes all of `bytes` to `path`, or leaves the file as it was. No path means standard output.
pub fn write(path: Option<&Path>, bytes: &[u8]) -> Outcome {
    stream(path, |out| out.write_all(bytes))
}

/// As [`write`], for output that is made a piece at a time.
pub fn stream<T>(
    path: Option<&Path>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
) -> Outcome<T> {
    let path = path.filter(|path| *path != Path::new("-"));
    output::refuse_input(path.unwrap_or(Path::new(STDOUT)))?;
    let Some(path) = path else { return Ok(fill(&mut io::stdout().lock())?) };
    output::write(path, fill).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::in_file(path, error),
    })
}
