//! Processors, built in or loaded from a folder.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use isaform::definitions::Definitions;
use isaform::{ErrorKind, Registry, Span};
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::errors::{Failure, Outcome};
use crate::fields::{Immediate, Record};
use crate::input::Input;
use crate::instruction::Instruction;
use crate::operand::{self, RegisterFile};

/// What `__reduce__` returns: a function, and the arguments with which it makes the value again.
pub type Recipe<'py> = PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)>;

/// Each folder that has been read, the latest last.
static LOADED: Mutex<Vec<(PathBuf, Registry)>> = Mutex::new(Vec::new());

fn loaded() -> MutexGuard<'static, Vec<(PathBuf, Registry)>> {
    LOADED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn origin_of(arch: &'static isaform::Arch) -> Option<(PathBuf, Registry)> {
    let is_same = |other: &&isaform::Arch| {
        *other == arch || other.editions().flat_map(isaform::Arch::modes).any(|it| it == arch)
    };
    loaded().iter().find(|(_, registry)| registry.processors().iter().any(is_same)).cloned()
}

/// The processors that were defined together with `arch`.
pub fn registry_of(arch: &'static isaform::Arch) -> Registry {
    origin_of(arch).map(|(_, registry)| registry).unwrap_or_default()
}

fn load(py: Python<'_>, folder: &Path) -> Outcome<Registry> {
    let registry = py.detach(|| Definitions::load(folder))?.registry();
    loaded().push((folder.canonicalize().map_err(PyErr::from)?, registry));
    Ok(registry)
}

/// The error for a name that is not among those `known`.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Failure {
    let message = format!("there is no {what} `{name}`");
    isaform::Error::new(ErrorKind::UnknownName, Span::default(), message)
        .suggesting(name, known)
        .into()
}

/// A processor, in one mode such as `wave64` and one edition such as `llvm24`.
///
/// Its registers are attributes, named as in assembly: `arch.v[4:7]`, `arch.vcc_lo`, `arch.off`.
#[pyclass(module = "isaform", frozen, eq, hash)]
#[derive(PartialEq)]
pub struct Arch(pub &'static isaform::Arch);

impl Hash for Arch {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.name().hash(state);
    }
}

impl Arch {
    fn find(
        registry: Registry,
        name: Option<&str>,
        mode: Option<&str>,
        edition: Option<&str>,
    ) -> Outcome<Self> {
        let found = name.map_or(registry.default_arch(), |name| registry.by_name(name));
        let names = registry.iter().map(isaform::Arch::name);
        let mut arch =
            found.ok_or_else(|| unknown("processor", name.unwrap_or("default"), names))?;
        let name = arch.name();
        let lacks = |what: &str| Failure::new(format!("{name} has no `{what}`"));
        if let Some(edition) = edition {
            arch = arch.in_edition(edition).ok_or_else(|| lacks(edition))?;
        }
        if let Some(mode) = mode {
            arch = arch.in_mode(mode).ok_or_else(|| lacks(mode))?;
        }
        Ok(Self(arch))
    }

    /// The recipe that calls a method of `arch`.
    pub fn recipe<'py>(
        py: Python<'py>,
        arch: &'static isaform::Arch,
        method: &str,
        arguments: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error = PyErr>,
    ) -> Recipe<'py> {
        Ok((Bound::new(py, Self(arch))?.getattr(method)?, arguments.into_pyobject(py)?))
    }

    /// The register file, register or other operand that assembly calls `name`.
    pub fn named(&self, py: Python<'_>, name: &str) -> Option<PyResult<Py<PyAny>>> {
        if let Some(file) = RegisterFile::with_prefix(self.0, name) {
            return Some(Py::new(py, file).map(Py::into_any));
        }
        let operand = self.0.parse_operand(name).ok()?;
        Some(operand::to_python(py, self.0, operand))
    }
}

#[pymethods]
impl Arch {
    #[new]
    #[pyo3(signature = (name, *, mode=None, edition=None))]
    fn new(name: &str, mode: Option<&str>, edition: Option<&str>) -> Outcome<Self> {
        Self::find(Registry::default(), Some(name), mode, edition)
    }

    /// The processors that are built in.
    #[staticmethod]
    fn built_in() -> Vec<Self> {
        Registry::default().iter().map(Self).collect()
    }

    /// Reads a folder of TOML, and returns its processor `name` or else its default one.
    ///
    /// The tables stay in memory for good, so load a folder once and keep the result.
    #[staticmethod]
    #[pyo3(signature = (folder, name=None, *, mode=None, edition=None))]
    fn load(
        py: Python<'_>,
        folder: PathBuf,
        name: Option<&str>,
        mode: Option<&str>,
        edition: Option<&str>,
    ) -> Outcome<Self> {
        Self::find(load(py, &folder)?, name, mode, edition)
    }

    /// Undoes pickling. A folder is read only if this process has not read it yet.
    #[staticmethod]
    fn _restore(
        py: Python<'_>,
        folder: Option<PathBuf>,
        name: &str,
        mode: Option<&str>,
        edition: Option<&str>,
    ) -> Outcome<Self> {
        let registry = folder.map(|folder| {
            let known = loaded().iter().rfind(|it| it.0 == folder).map(|it| it.1);
            known.map_or_else(|| load(py, &folder), Ok)
        });
        Self::find(registry.transpose()?.unwrap_or_default(), Some(name), mode, edition)
    }

    /// The processor's name.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// Its major, minor and stepping number.
    #[getter]
    fn version(&self) -> (u8, u8, u8) {
        self.0.version().into()
    }

    /// The mode that it is in, if it has modes.
    #[getter]
    fn mode(&self) -> Option<&str> {
        self.0.mode()
    }

    /// Whose encodings it follows, if it has editions.
    #[getter]
    fn edition(&self) -> Option<&str> {
        self.0.edition()
    }

    /// The names of its instructions.
    #[getter]
    pub fn mnemonics(&self) -> Vec<&'static str> {
        self.0.opcodes().map(isaform::Opcode::name).collect()
    }

    /// The names that `immediate` takes.
    #[getter]
    fn immediates(&self) -> Vec<&'static str> {
        self.0.layouts().iter().map(|it| it.name()).collect()
    }

    /// The names that `record` takes.
    #[getter]
    fn records(&self) -> Vec<&'static str> {
        self.0.records().iter().map(|it| it.name()).collect()
    }

    /// The instruction with this text.
    fn parse(&self, text: &str) -> Outcome<Instruction> {
        self.0.parse(text).map(Instruction).map_err(|error| Failure::in_text(text, &error))
    }

    /// The instruction at the start of `data`.
    fn decode(&self, data: &Bound<'_, PyAny>) -> Outcome<Instruction> {
        Ok(Instruction(self.0.decode(Input::data(data)?.bytes())?))
    }

    /// The operand with this text, such as `v[4:7]` or `sext(v1)`.
    fn operand(&self, py: Python<'_>, text: &str) -> Outcome<Py<PyAny>> {
        let operand = self.0.parse_operand(text).map_err(|error| Failure::in_text(text, &error))?;
        Ok(operand::to_python(py, self.0, operand)?)
    }

    /// The register at this place in the file that the definitions call `file`.
    fn _register(
        &self,
        file: &str,
        index: u16,
        count: u8,
        is_high: Option<bool>,
    ) -> Outcome<operand::Register> {
        let file = self.0.register_file(file).ok_or_else(|| unknown("register file", file, []))?;
        let half = is_high.map(|it| if it { isaform::Half::High } else { isaform::Half::Low });
        let register = isaform::Register { file, index, count: count.max(1), half };
        Ok(operand::Register { arch: self.0, register })
    }

    /// A structured immediate, from a number or a text, or else the default, with `fields` changed.
    #[pyo3(signature = (name, value=None, /, **fields))]
    fn immediate(
        &self,
        name: &str,
        value: Option<&Bound<'_, PyAny>>,
        fields: Option<&Bound<'_, PyDict>>,
    ) -> Outcome<Immediate> {
        let layout = self.0.layout(name);
        let layout = layout.ok_or_else(|| unknown("immediate", name, self.immediates()))?;
        Immediate::new(self.0, layout, value)?.replace(fields)
    }

    /// A record such as a kernel descriptor, from its bytes or else from `fields` and defaults.
    #[pyo3(signature = (name, data=None, /, **fields))]
    fn record(
        &self,
        name: &str,
        data: Option<&Bound<'_, PyAny>>,
        fields: Option<&Bound<'_, PyDict>>,
    ) -> Outcome<Record> {
        let layout = self.0.record(name).ok_or_else(|| unknown("record", name, self.records()))?;
        let Some(data) = data else { return Record::from_fields(self.0, layout, fields) };
        let record = isaform::layout::Record::from_bytes(layout, Input::data(data)?.bytes())?;
        Record { arch: self.0, record }.replace(fields)
    }

    fn __getattr__(&self, py: Python<'_>, name: &str) -> PyResult<Py<PyAny>> {
        let missing = || PyAttributeError::new_err(format!("{} has no register `{name}`", self.0));
        self.named(py, name).ok_or_else(missing)?
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Recipe<'py> {
        let folder = origin_of(self.0).map(|(folder, _)| folder);
        let arguments = (folder, self.name(), self.mode(), self.edition()).into_pyobject(py)?;
        Ok((py.get_type::<Self>().getattr("_restore")?, arguments))
    }

    fn __str__(&self) -> &str {
        self.name()
    }

    fn __repr__(&self) -> String {
        let mode = self.mode().filter(|_| !self.0.is_in_usual_mode());
        let edition = self.edition().filter(|_| !self.0.is_in_usual_edition());
        let options = [("mode", mode), ("edition", edition)].into_iter();
        let options = options.filter_map(|(key, value)| Some(format!(", {key}='{}'", value?)));
        format!("Arch('{}'{})", self.name(), options.collect::<String>())
    }
}
