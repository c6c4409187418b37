//! Estimates of when each instruction runs.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::analysis::{read_object, read_text};
use crate::errors::{Outcome, warn};
use crate::input::{Choice, Input};
use crate::instruction::Instruction;

/// An estimate for one wave that runs a kernel, or one trip round a loop. It prints as a drawing.
#[pyclass(module = "isaform", frozen)]
pub struct Timeline {
    /// The name of the kernel or function, if it has one.
    #[pyo3(get)]
    name: Option<String>,
    /// How long it takes until all is done; of a loop, the mean time from one trip to the next.
    #[pyo3(get)]
    cycles: u64,
    /// How many of those cycles an instruction was held back.
    #[pyo3(get)]
    stalls: u64,
    /// What takes the most cycles: the name of a unit, `"issue"` or `"latency"`.
    #[pyo3(get)]
    bound: String,
    /// Each instruction with its times.
    #[pyo3(get)]
    rows: Vec<Times>,
    units: Vec<(&'static str, u64)>,
    drawing: String,
}

#[pymethods]
impl Timeline {
    /// For how many cycles each unit is held, from the busiest on.
    #[getter]
    fn units<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.units.iter().into_py_dict(py)
    }

    fn __str__(&self) -> &str {
        &self.drawing
    }

    fn __repr__(&self) -> String {
        format!("<Timeline: {} cycles, bound by {}>", self.cycles, self.bound)
    }
}

impl From<&isaform::ir::Timeline<'_>> for Timeline {
    fn from(timeline: &isaform::ir::Timeline<'_>) -> Self {
        let row = |(inst, times): (&isaform::ir::Inst, _)| Times(*inst.instruction(), times);
        Self {
            name: Some(timeline.name()).filter(|name| !name.is_empty()).map(String::from),
            cycles: timeline.cycles(),
            stalls: timeline.stalls(),
            bound: timeline.bound().to_string(),
            rows: timeline.rows().map(row).collect(),
            units: timeline.units(),
            drawing: timeline.to_string(),
        }
    }
}

/// When one instruction of a `Timeline` runs.
#[pyclass(module = "isaform", frozen)]
#[derive(Clone)]
pub struct Times(isaform::Instruction, isaform::ir::Times);

#[pymethods]
impl Times {
    /// The instruction.
    #[getter]
    fn instruction(&self) -> Instruction {
        Instruction(self.0)
    }

    /// How many cycles nothing could issue before it.
    #[getter]
    fn stall(&self) -> u64 {
        self.1.stall
    }

    /// The cycle in which it issues, counted from 0.
    #[getter]
    fn issue(&self) -> u64 {
        self.1.issue
    }

    /// The first cycle in which its results can be used.
    #[getter]
    fn done(&self) -> u64 {
        self.1.done
    }

    /// Each unit that it holds, with the cycle in which that starts and the one in which it is free.
    #[getter]
    fn holds<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.1.holds().map(|(unit, cycles)| (unit, (cycles.start, cycles.end))).into_py_dict(py)
    }

    fn __repr__(&self) -> String {
        format!("<Times {} to {}: {}>", self.1.issue, self.1.done, self.0)
    }
}

/// Estimates the cycles of each kernel or function in assembly, the text IR or a code object.
///
/// `kernel` picks one by its name. With `loop`, which is a label, the estimate is for one trip
/// round the smallest loop around that, in its steady state.
#[pyfunction]
#[pyo3(signature = (source, arch=None, *, kernel=None, r#loop=None, include=None, defines=None))]
pub fn timeline(
    py: Python<'_>,
    source: &Bound<'_, PyAny>,
    arch: Option<&Bound<'_, PyAny>>,
    kernel: Option<String>,
    r#loop: Option<String>,
    include: Option<Vec<PathBuf>>,
    defines: Option<&Bound<'_, PyDict>>,
) -> Outcome<Vec<Timeline>> {
    let (input, choice) = (Input::source(source)?, Choice::new(arch)?);
    let assembler = choice.assembler(include, defines)?;
    let (timelines, warnings) = py.detach(|| -> Outcome<_> {
        let context = match input.is_binary(choice) {
            true => read_object(&input, choice)?,
            false => read_text(&input, choice, &assembler)?,
        };
        let (kernel, label) = (kernel.as_deref(), r#loop.as_deref());
        let picked = isaform::ir::Timeline::pick(context.arch(), context.module(), kernel, label);
        let picked = picked.map_err(|error| input.refuse(&error))?;
        Ok((picked.iter().map(Timeline::from).collect(), context.warnings().clone()))
    })?;
    warn(py, &warnings)?;
    Ok(timelines)
}
