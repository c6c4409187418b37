//! A kernel at a glance, and what differs between two.

use std::path::PathBuf;

use isaform::info::{Change, Options, Side};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::analysis::any_object;
use crate::command::info::to_json;
use crate::errors::{Outcome, warn};
use crate::input::{Choice, Input};

/// What the kernels of an object take, and how their loops run. It prints as a page of text.
#[pyclass(module = "isaform", frozen)]
pub struct Info(isaform::info::Info);

#[pymethods]
impl Info {
    /// The object's target id.
    #[getter]
    fn target(&self) -> &str {
        &self.0.target
    }

    /// A dict for each kernel, with the keys of the command's JSON.
    #[getter]
    fn kernels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("json")?.call_method1("loads", (to_json(&self.0)["kernels"].to_string(),))
    }

    /// One page with the control-flow graph, register pressure and units over time.
    fn html(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.to_html())
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        let names: Vec<_> = self.0.kernels.iter().map(|it| &*it.name).collect();
        format!("<Info of {}>", names.join(", "))
    }
}

/// Describes each kernel of a code object, assembly or the text IR, or only the one named `kernel`.
///
/// `lds` is the bytes of LDS that the launch adds to each workgroup's.
#[pyfunction]
#[pyo3(signature = (source, arch=None, *, kernel=None, lds=0, include=None, defines=None))]
pub fn info(
    source: &Bound<'_, PyAny>,
    arch: Option<&Bound<'_, PyAny>>,
    kernel: Option<&str>,
    lds: u32,
    include: Option<Vec<PathBuf>>,
    defines: Option<&Bound<'_, PyDict>>,
) -> Outcome<Info> {
    let (py, input, choice) = (source.py(), Input::source(source)?, Choice::new(arch)?);
    let (assembler, mut options) = (choice.assembler(include, defines)?, Options::default());
    (options.kernel, options.dynamic_lds) = (kernel, lds);
    let (object, warnings) = py.detach(|| any_object(&input, choice, &assembler))?;
    warn(py, &warnings)?;
    let info = py.detach(|| isaform::info::Info::with_options(&object, options));
    info.map(Info).map_err(|error| input.refuse(&error))
}

/// The differences between two versions of some code. It is true if there are any, and prints them.
#[pyclass(module = "isaform", frozen)]
pub struct Diff(isaform::info::Diff);

#[pymethods]
impl Diff {
    /// Each kernel or other function that differs.
    #[getter]
    fn functions(&self) -> Vec<FunctionDiff> {
        self.0.functions.iter().cloned().map(FunctionDiff).collect()
    }

    fn __bool__(&self) -> bool {
        !self.0.is_empty()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        let functions = self.0.functions.iter();
        let (added, removed) =
            functions.fold((0, 0), |sum, it| (sum.0 + it.added(), sum.1 + it.removed()));
        format!("<Diff: {added} added, {removed} removed>")
    }
}

/// The differences between two versions of a kernel or another function.
#[pyclass(module = "isaform", frozen)]
pub struct FunctionDiff(isaform::info::FunctionDiff);

#[pymethods]
impl FunctionDiff {
    /// Its name in the old version, or `None` if it is new.
    #[getter]
    fn old_name(&self) -> Option<&str> {
        self.0.old_name.as_deref()
    }

    /// Its name in the new version, or `None` if it is gone.
    #[getter]
    fn new_name(&self) -> Option<&str> {
        self.0.new_name.as_deref()
    }

    /// The lines that only the new version has.
    #[getter]
    fn added(&self) -> Vec<&str> {
        self.0.lines(Side::New).collect()
    }

    /// The lines that only the old version has.
    #[getter]
    fn removed(&self) -> Vec<&str> {
        self.0.lines(Side::Old).collect()
    }

    /// The old and the new text of each field or figure that differs, by its name.
    #[getter]
    fn changes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let changes = PyDict::new(py);
        for Change { name, old, new, .. } in &self.0.changes {
            changes.set_item(name, (old, new))?;
        }
        Ok(changes)
    }

    fn __repr__(&self) -> String {
        let name = self.new_name().or(self.old_name()).unwrap_or_default();
        format!("<FunctionDiff of {name}: {} added, {} removed>", self.0.added(), self.0.removed())
    }
}

/// One name for both versions, or one for each.
#[derive(FromPyObject)]
pub enum Names {
    Both(String),
    Each(String, String),
}

/// Compares two code objects or sources, without the noise of addresses and labels.
///
/// With `kernel`, a name or a pair of names, it compares only that kernel of each.
#[pyfunction]
#[pyo3(signature = (old, new, arch=None, *, kernel=None, include=None, defines=None))]
pub fn diff(
    old: &Bound<'_, PyAny>,
    new: &Bound<'_, PyAny>,
    arch: Option<&Bound<'_, PyAny>>,
    kernel: Option<Names>,
    include: Option<Vec<PathBuf>>,
    defines: Option<&Bound<'_, PyDict>>,
) -> Outcome<Diff> {
    let (py, choice) = (old.py(), Choice::new(arch)?);
    let assembler = choice.assembler(include, defines)?;
    let read = |source| -> Outcome<_> {
        let input = Input::source(source)?;
        let (object, warnings) = py.detach(|| any_object(&input, choice, &assembler))?;
        warn(py, &warnings)?;
        Ok(object)
    };
    let (old, new) = (read(old)?, read(new)?);
    let names = kernel.as_ref().map(|names| match names {
        Names::Both(both) => [&**both; 2],
        Names::Each(old, new) => [&**old, new],
    });
    Ok(Diff(py.detach(|| isaform::info::Diff::of_kernels([&old, &new], names))?))
}
