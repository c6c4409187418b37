//! Runs a kernel on the CPU, with Python's buffers as its memory.

use std::path::PathBuf;
use std::sync::Mutex;

use isaform::ir::{Module, PassContext};
use isaform::run::{Argument, Buffer, Fault, Launch, Report};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyInt, PyMemoryView, PySlice, PyTuple};

use crate::errors::{Failure, Outcome, warn};
use crate::input::{Choice, Input, wrong};

/// One number, or up to three.
#[derive(FromPyObject)]
pub enum Sizes {
    One(u32),
    Some(Vec<u32>),
}

impl Sizes {
    fn triple(&self) -> PyResult<[u32; 3]> {
        match self {
            Self::One(x) => Ok([*x, 1, 1]),
            Self::Some(sizes) if sizes.len() <= 3 => {
                Ok([0, 1, 2].map(|at| sizes.get(at).copied().unwrap_or(1)))
            }
            Self::Some(_) => Err(PyValueError::new_err("there are at most three axes")),
        }
    }
}

/// An argument, or the index of its memory.
enum Taken {
    Value(Argument<'static>),
    Memory(usize),
}

/// The bytes of an array, which are Python's, and the copy that the kernel works on.
struct Memory<'py> {
    owner: Bound<'py, PyAny>,
    view: Bound<'py, PyAny>,
    buffer: Buffer,
}

fn take<'py>(value: Bound<'py, PyAny>, memories: &mut Vec<Memory<'py>>) -> Outcome<Taken> {
    if value.is_none() {
        return Ok(Taken::Value(0u64.into()));
    } else if value.is_instance_of::<PyInt>() {
        return Ok(Taken::Value(Argument::Integer(value.extract()?)));
    } else if value.is_exact_instance_of::<PyFloat>() {
        return Ok(Taken::Value(Argument::Float(value.extract()?)));
    } else if value.hasattr("dtype")? && !value.hasattr("__len__")? {
        return Ok(Taken::Value(Argument::Bytes(value.call_method0("tobytes")?.extract()?)));
    } else if let Some(index) = memories.iter().position(|it| it.owner.is(&value)) {
        return Ok(Taken::Memory(index));
    }
    // NumPy lends no array of a type that it was not built with, such as bfloat16, but lends its bytes.
    let view = PyMemoryView::from(&value)
        .or_else(|_| PyMemoryView::from(&value.call_method1("view", ("uint8",))?));
    let view = view.map_err(|_| wrong("a number, an array or a buffer", &value))?;
    if !view.getattr("c_contiguous")?.is_truthy()? {
        return Err(Failure::new(
            "an array must be contiguous, in C's order; see `numpy.ascontiguousarray`",
        ));
    }
    let bytes = view.call_method0("tobytes")?;
    let buffer = Buffer::from_bytes(bytes.extract::<&[u8]>().map_err(PyErr::from)?)
        .map_err(|it| Failure::new(it.to_string()))?;
    memories.push(Memory { owner: value, view: view.into_any(), buffer });
    Ok(Taken::Memory(memories.len() - 1))
}

/// Gives Python what the kernel has changed, or nothing if some of it is read-only.
fn write_back(py: Python<'_>, memories: &[Memory<'_>]) -> Outcome<()> {
    let mut changes = Vec::new();
    for Memory { view, buffer, .. } in memories {
        let bytes = PyBytes::new(py, &buffer.to_bytes());
        if view.call_method0("tobytes")?.eq(&bytes)? {
            continue;
        } else if view.getattr("readonly")?.is_truthy()? {
            return Err(Failure::new("the kernel has written to a buffer that is read-only"));
        }
        changes.push((view.call_method1("cast", ("B",))?, bytes));
    }
    Ok(changes.into_iter().try_for_each(|(view, bytes)| view.set_item(PySlice::full(py), bytes))?)
}

/// Runs a kernel of a source or a code object on the CPU, and changes its arrays in place.
///
/// An argument is an array or any other buffer, a number, a scalar of NumPy's, or `None` for a null
/// pointer. `grid` counts workgroups. `trace` is a list that gets each instruction of the first wave.
/// It returns the offset, the text and the count of each instruction that ran. A missing wait, a race
/// or an access out of bounds raises `Error`, and leaves the arrays as they were.
#[pyfunction]
#[pyo3(signature = (
    source, *arguments, grid, block, kernel=None, arch=None, lds=0, cluster=None, max_steps=None,
    threads=0, allow_races=false, trace=None, include=None, defines=None,
))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn run(
    py: Python<'_>,
    source: &Bound<'_, PyAny>,
    arguments: &Bound<'_, PyTuple>,
    grid: Sizes,
    block: Sizes,
    kernel: Option<&str>,
    arch: Option<&Bound<'_, PyAny>>,
    lds: u32,
    cluster: Option<Sizes>,
    max_steps: Option<u64>,
    threads: usize,
    allow_races: bool,
    trace: Option<&Bound<'_, pyo3::types::PyList>>,
    include: Option<Vec<PathBuf>>,
    defines: Option<&Bound<'_, PyDict>>,
) -> Outcome<Vec<(u32, String, u64)>> {
    let (input, choice) = (Input::source(source)?, Choice::new(arch)?);
    let assembler = choice.assembler(include, defines)?;
    let object = if input.is_binary(choice) {
        input.object(choice)?
    } else {
        let assembled = py.detach(|| assembler.assemble(&input.name, &input.text()))?;
        warn(py, &assembled.warnings)?;
        assembled.output
    };
    let explain = |fault: Fault| -> Failure {
        if input.is_binary(choice) {
            return fault.diagnostic(&Module::from_object(&object)).into();
        }
        match PassContext::from_assembly(&assembler, &input.name, &input.text()) {
            Ok(context) => fault.diagnostic(context.module()).into(),
            Err(_) => Failure::new(fault.to_string()),
        }
    };
    let lines = Mutex::new(Vec::new());
    let note = |line: &str| lines.lock().into_iter().for_each(|mut it| it.push(line.to_owned()));
    let mut launch =
        Launch::new(&object, kernel).map_err(explain)?.grid(grid.triple()?).block(block.triple()?);
    launch = launch.lds(lds).threads(threads).allow_races(allow_races).counts(true);
    launch = launch.max_steps(max_steps.unwrap_or(Report::MAX_STEPS));
    if let Some(cluster) = cluster {
        launch = launch.cluster(cluster.triple()?);
    }
    if trace.is_some() {
        launch = launch.trace([0; 3], 0, &note);
    }
    let mut memories = Vec::new();
    let taken = arguments.iter().map(|it| take(it, &mut memories)).collect::<Outcome<Vec<_>>>()?;
    let arguments: Vec<_> = taken
        .into_iter()
        .map(|it| match it {
            Taken::Value(value) => value,
            Taken::Memory(at) => (&memories[at].buffer).into(),
        })
        .collect();
    let outcome = py.detach(|| launch.run(&arguments));
    if let Some((trace, lines)) = trace.zip(lines.lock().ok()) {
        lines.iter().try_for_each(|line| trace.append(line))?;
    }
    let report = outcome.map_err(explain)?;
    write_back(py, &memories)?;
    Ok(report
        .counts
        .into_iter()
        .map(|(site, count)| (site.address.offset, site.text, count))
        .collect())
}
