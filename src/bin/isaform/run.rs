//! `isaform run`: runs a kernel on this machine's cores.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{Seek, Write as _, stdout};
use std::path::{Path, PathBuf};

use isaform::diagnostics::Diagnostics;
use isaform::run::{Argument, Buffer, Fault, FaultKind, Launch, Report};

use super::io::{self, Failure, Outcome};
use super::load::{Source, refuse};
use super::{npy, output};

#[derive(clap::Args)]
#[command(mut_args(|it| match it.get_id() == "file" {
    true => it.required(true).help("Assembly or a code object"),
    false => it,
}))]
pub struct Options {
    #[command(flatten)]
    source: Source,
    /// The kernel, if the file has several
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// How many workgroups there are
    #[arg(long, value_name = "X[,Y,Z]", value_parser = |text: &str| parse_triple(text, 1))]
    grid: [u32; 3],
    /// How many items a workgroup has
    #[arg(long, value_name = "X[,Y,Z]", value_parser = |text: &str| parse_triple(text, 1))]
    block: [u32; 3],
    /// How many workgroups a cluster has; by default what the metadata says, or else one
    #[arg(long, value_name = "X[,Y,Z]", value_parser = |text: &str| parse_triple(text, 1))]
    cluster: Option<[u32; 3]>,
    /// Local memory beyond what the descriptor asks for
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    lds: u32,
    /// Fail once a workgroup has run so many instructions
    #[arg(long, value_name = "N", default_value_t = Report::MAX_STEPS)]
    max_steps: u64,
    /// How many cores to use, or all for 0; with 1, atomics are always in the same order
    #[arg(long, value_name = "N", default_value_t = 0)]
    threads: usize,
    /// Let waves meet in local memory with no barrier between
    #[arg(long)]
    allow_races: bool,
    /// Print each instruction that one wave runs, with the registers that it writes
    #[arg(long)]
    trace: bool,
    /// The workgroup to trace
    #[arg(long, value_name = "X[,Y,Z]", default_value = "0", requires = "trace", value_parser = |text: &str| parse_triple(text, 0))]
    workgroup: [u32; 3],
    /// The wave of that workgroup to trace
    #[arg(long, value_name = "N", default_value_t = 0, requires = "trace")]
    wave: u32,
    /// Print how many times each instruction ran
    #[arg(long)]
    counts: bool,
    /// Each explicit argument: `i32:5` (or u32, i64, u64, f32, f64), `in:PATH`, `inout:PATH` or
    /// `out:PATH:BYTES[:TYPE]`. Files are raw bytes, or NumPy's if named `.npy`. Those left out are zero
    #[arg(value_name = "ARG", value_parser = parse_argument)]
    arguments: Vec<Written>,
}

/// An argument as the command line has it.
#[derive(Clone)]
enum Written {
    Bytes(Vec<u8>),
    In(PathBuf),
    InOut(PathBuf),
    /// With its size, and the header that its file gets.
    Out(PathBuf, usize, Vec<u8>),
}

fn parse_triple(text: &str, rest: u32) -> Result<[u32; 3], String> {
    let numbers = text.split(',').map(|it| it.trim().parse()).collect::<Result<Vec<u32>, _>>();
    let numbers = numbers
        .ok()
        .filter(|it| it.len() <= 3)
        .ok_or("expected one to three numbers, with commas between")?;
    Ok([0, 1, 2].map(|at| numbers.get(at).copied().unwrap_or(rest)))
}

fn parse_argument(text: &str) -> Result<Written, String> {
    let (kind, value) = text.split_once(':').unwrap_or(("", text));
    let integer = |least: i128, bytes: usize| {
        let digits = value.strip_prefix("0x").filter(|it| !it.starts_with(['-', '+']));
        // In hexadecimal it is the bits, whatever the sign.
        let (number, least) =
            digits.map_or((value.parse(), least), |it| (i128::from_str_radix(it, 16), 0));
        let number = number.ok().filter(|it| (least..least + (1 << (8 * bytes))).contains(it));
        number.map(|it| it.to_le_bytes()[..bytes].to_vec())
    };
    let bytes =
        match kind {
            "in" | "inout" | "out" if value.is_empty() => return Err("the path is missing".into()),
            "in" => return Ok(Written::In(value.into())),
            "inout" => return Ok(Written::InOut(value.into())),
            "out" => return parse_output(value),
            "i32" => integer(i32::MIN.into(), 4),
            "i64" => integer(i64::MIN.into(), 8),
            "u32" => integer(0, 4),
            "u64" => integer(0, 8),
            "f32" => value.parse().ok().map(|it: f32| it.to_le_bytes().into()),
            "f64" => value.parse().ok().map(|it: f64| it.to_le_bytes().into()),
            _ => return Err(
                "an argument starts with i32:, u32:, i64:, u64:, f32:, f64:, in:, inout: or out:"
                    .into(),
            ),
        };
    bytes.map(Written::Bytes).ok_or_else(|| format!("`{value}` is no value of {kind}"))
}

fn parse_output(text: &str) -> Result<Written, String> {
    let typed =
        text.rsplit_once(':').filter(|it| it.1.starts_with(|it: char| it.is_ascii_alphabetic()));
    let (rest, element) = typed.unwrap_or((text, "u8"));
    let sized =
        rest.rsplit_once(':').and_then(|(path, size)| Some((Path::new(path), size.parse().ok()?)));
    let (path, size) =
        sized.filter(|it| it.0 != Path::new("")).ok_or("an output is `out:PATH:BYTES`")?;
    let header = npy::header(element, size)?;
    Ok(Written::Out(path.into(), size, if npy::is_named(path) { header } else { Vec::new() }))
}

/// The contents of a file, and what comes before them.
fn read(path: &Path) -> std::io::Result<(Buffer, Vec<u8>)> {
    let mut file = File::open(path)?;
    let (header, expected) =
        npy::is_named(path).then(|| npy::read_header(&mut file)).transpose()?.unzip();
    let buffer = match file.metadata()? {
        metadata if metadata.is_file() => {
            let length = metadata.len().saturating_sub(file.stream_position()?);
            Buffer::read_from(file, length.try_into().map_err(std::io::Error::other)?)?
        }
        _ => {
            let mut bytes = Vec::new();
            std::io::Read::read_to_end(&mut file, &mut bytes)?;
            Buffer::from_bytes(&bytes).map_err(std::io::Error::other)?
        }
    };
    match expected.filter(|&it| it != buffer.len()) {
        Some(size) => Err(std::io::Error::other(format!(
            "its array takes {size} bytes, and it has {}",
            buffer.len()
        ))),
        None => Ok((buffer, header.unwrap_or_default())),
    }
}

impl Written {
    fn output(&self) -> Option<&Path> {
        match self {
            Self::InOut(path) | Self::Out(path, ..) => Some(path),
            _ => None,
        }
    }

    fn load(&self) -> Outcome<Option<(Buffer, Vec<u8>)>> {
        if let Self::In(path) = self {
            output::protect(path, path);
        }
        match self {
            Self::Bytes(_) => Ok(None),
            Self::In(path) | Self::InOut(path) => {
                read(path).map(Some).map_err(|error| Failure::in_file(path, error))
            }
            Self::Out(path, size, header) => match Buffer::zeroed(*size) {
                Ok(buffer) => Ok(Some((buffer, header.clone()))),
                Err(fault) => Err(Failure::in_file(path, fault)),
            },
        }
    }
}

/// Finds what would keep an output from being written, before the others are and before a long run.
fn check_outputs(arguments: &[Written]) -> Outcome {
    let mut seen = Vec::new();
    for path in arguments.iter().filter_map(Written::output) {
        output::refuse_input(path)?;
        let folder = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        let folder = folder.canonicalize().map_err(|error| Failure::in_file(path, error))?;
        let whole = path
            .canonicalize()
            .unwrap_or_else(|_| folder.join(path.file_name().unwrap_or_default()));
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|it| it.is_dir() || it.permissions().readonly()) {
            return Err(Failure::in_file(path, "this is a folder, or a file that is read-only"));
        } else if seen.contains(&whole) && existing.is_none_or(|it| it.is_file()) {
            return Err(Failure::Usage(format!("two arguments would write {}", path.display())));
        }
        seen.push(whole);
    }
    Ok(())
}

pub fn run(options: &Options) -> Outcome {
    let (source, bytes) = (&options.source, options.source.input.bytes()?);
    let object = source.reader.object_from(source.input.name(), &bytes)?;
    let explain = |fault: Fault| match (fault.kind(), fault.at()) {
        (FaultKind::Launch, _) | (_, None) => Failure::in_file(source.input.name(), fault),
        _ => match source
            .reader
            .read_from(source.input.name(), &bytes)
            .and_then(|it| it.into_context())
        {
            Ok(context) => refuse(Diagnostics::from_iter([fault.diagnostic(context.module())])),
            Err(_) => Failure::in_file(source.input.name(), fault),
        },
    };
    let print = |line: &str| _ = writeln!(stdout(), "{line}");
    let mut launch = Launch::new(&object, options.kernel.as_deref()).map_err(explain)?;
    launch = launch
        .grid(options.grid)
        .block(options.block)
        .lds(options.lds)
        .max_steps(options.max_steps);
    launch =
        launch.threads(options.threads).allow_races(options.allow_races).counts(options.counts);
    if let Some(cluster) = options.cluster {
        launch = launch.cluster(cluster);
    }
    if options.trace {
        launch = launch.trace(options.workgroup, options.wave, &print);
    }
    let loaded = options.arguments.iter().map(Written::load).collect::<Outcome<Vec<_>>>()?;
    check_outputs(&options.arguments)?;
    let arguments = options.arguments.iter().zip(&loaded).filter_map(|both| match both {
        (Written::Bytes(bytes), _) => Some(Argument::Bytes(bytes.clone())),
        (_, loaded) => Some(Argument::Buffer(&loaded.as_ref()?.0)),
    });
    let report = launch.run(&arguments.collect::<Vec<_>>()).map_err(explain)?;
    for (written, loaded) in options.arguments.iter().zip(&loaded) {
        if let Some((path, (buffer, header))) = written.output().zip(loaded.as_ref()) {
            io::stream(Some(path), |out| {
                out.write_all(header).and_then(|()| buffer.write_to(out))
            })?;
        }
    }
    if !options.counts {
        return Ok(());
    }
    let mut text = String::new();
    for (site, count) in &report.counts {
        _ = writeln!(text, "{count:12} {:6x}  {}", site.address.offset, site.text);
    }
    io::write(None, format!("{text}{:12} in all\n", report.steps).as_bytes())
}
