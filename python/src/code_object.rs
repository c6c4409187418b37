//! Code objects, their kernels and their metadata.

use isaform::object::{Metadata, Object};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::arch::{Arch, unknown};
use crate::errors::{Failure, Outcome};
use crate::fields::Record;
use crate::input::{Choice, Input};
use crate::instruction::Instruction;
use crate::liveness::Liveness;

/// An ELF file of kernels, read from a buffer or a path. `bytes` writes it, with any changes.
#[pyclass(module = "isaform")]
pub struct CodeObject(Object);

impl CodeObject {
    fn kernel(&self, name: &str) -> Outcome<isaform::object::Kernel<'_>> {
        let names = || self.0.kernels().into_iter().map(|it| it.name());
        self.0.kernel(name).ok_or_else(|| unknown("kernel", name, names()))
    }
}

#[pymethods]
impl CodeObject {
    #[new]
    #[pyo3(signature = (data, arch=None))]
    fn new(data: &Bound<'_, PyAny>, arch: Option<&Bound<'_, PyAny>>) -> Outcome<Self> {
        let (input, choice) = (Input::data(data)?, Choice::new(arch)?);
        data.py().detach(|| input.object(choice)).map(Self)
    }

    /// The processor that it is for.
    #[getter]
    fn arch(&self) -> Arch {
        Arch(self.0.target.arch())
    }

    /// Its target id.
    #[getter]
    fn target(&self) -> String {
        self.0.target.to_string()
    }

    /// A copy of each kernel by its name, in the order of their code.
    #[getter]
    fn kernels<'py>(&self, py: Python<'py>) -> Outcome<Bound<'py, PyDict>> {
        let (kernels, notes) = (PyDict::new(py), self.0.all_metadata()?);
        for kernel in self.0.kernels() {
            let copy = Kernel {
                name: kernel.name().into(),
                arch: kernel.arch(),
                code: kernel.code().into(),
                descriptor: kernel.descriptor().clone(),
                metadata: notes.iter().find_map(|note| kernel.metadata(note)).cloned(),
            };
            kernels.set_item(kernel.name(), copy)?;
        }
        Ok(kernels)
    }

    /// A copy of its metadata, as plain dicts and lists; of several notes, the first.
    #[getter]
    fn metadata(&self, py: Python<'_>) -> Outcome<Option<Py<PyAny>>> {
        Ok(self.0.metadata()?.map(|it| plain(py, &it)).transpose()?)
    }

    /// Replaces the instruction at `offset` in a kernel with one of the same length.
    fn patch(&mut self, kernel: &str, offset: usize, instruction: &Instruction) -> Outcome<()> {
        let (found, new) = (self.kernel(kernel)?, instruction.0);
        if new.arch().name() != found.arch().name() {
            let (theirs, ours) = (new.arch(), found.arch());
            return Err(Failure::new(format!("`{new}` is for {theirs}, not {ours}")));
        }
        if found.instructions().all(|it| it.offset != offset) {
            return Err(Failure::new(format!("no instruction of `{kernel}` starts at {offset}")));
        }
        let (section, start) = (found.section(), found.range().start);
        Ok(self.0.patch(section, start + offset, new)?)
    }

    /// Which registers of a kernel are live and free where, as its code is now.
    fn liveness(&self, kernel: &str) -> Outcome<Liveness> {
        Ok(Liveness::of(&self.kernel(kernel)?))
    }

    /// Replaces a kernel's descriptor.
    fn set_descriptor(&mut self, kernel: &str, descriptor: &Record) -> Outcome<()> {
        Ok(self.0.set_descriptor(kernel, &descriptor.record)?)
    }

    fn __bytes__(&self, py: Python<'_>) -> Outcome<Vec<u8>> {
        let write = if self.0.is_linked() { Object::to_loadable } else { Object::to_relocatable };
        Ok(py.detach(|| write(&self.0))?)
    }

    fn __repr__(&self) -> String {
        let names: Vec<_> = self.0.kernels().iter().map(|it| it.name()).collect();
        format!("<CodeObject for {}: {}>", self.0.target.arch(), names.join(", "))
    }
}

/// An entry point of a code object.
#[pyclass(module = "isaform", frozen)]
pub struct Kernel {
    /// The name by which a runtime launches it.
    #[pyo3(get)]
    name: String,
    arch: &'static isaform::Arch,
    code: Vec<u8>,
    descriptor: isaform::layout::Record,
    metadata: Option<Metadata>,
}

#[pymethods]
impl Kernel {
    /// The processor, in the mode that the descriptor asks for.
    #[getter]
    fn arch(&self) -> Arch {
        Arch(self.arch)
    }

    /// Its code.
    #[getter]
    fn code(&self) -> &[u8] {
        &self.code
    }

    /// Its instructions by their offsets in `code`. Bytes that are no instruction are left out.
    #[getter]
    fn instructions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let all = PyDict::new(py);
        for decoded in self.arch.decoder(&self.code) {
            if let Some(instruction) = decoded.instruction {
                all.set_item(decoded.offset, Instruction(instruction))?;
            }
        }
        Ok(all)
    }

    /// The record that tells a runtime how to launch it.
    #[getter]
    fn descriptor(&self) -> Record {
        Record { arch: self.arch, record: self.descriptor.clone() }
    }

    /// Its entry in the object's metadata.
    #[getter]
    fn metadata(&self, py: Python<'_>) -> PyResult<Option<Py<PyAny>>> {
        self.metadata.as_ref().map(|it| plain(py, it)).transpose()
    }

    fn __repr__(&self) -> String {
        format!("<Kernel {}: {} bytes for {:?}>", self.name, self.code.len(), self.arch)
    }
}

fn plain(py: Python<'_>, metadata: &Metadata) -> PyResult<Py<PyAny>> {
    match metadata {
        Metadata::Signed(value) => value.into_py_any(py),
        Metadata::Unsigned(value) => value.into_py_any(py),
        Metadata::Bool(value) => value.into_py_any(py),
        Metadata::Float(value) => value.into_py_any(py),
        Metadata::String(text) => text.into_py_any(py),
        Metadata::List(items) => {
            let list = PyList::empty(py);
            items.iter().try_for_each(|item| list.append(plain(py, item)?))?;
            list.into_py_any(py)
        }
        Metadata::Map(entries) => {
            let dict = PyDict::new(py);
            for (key, value) in entries {
                dict.set_item(plain(py, key)?, plain(py, value)?)?;
            }
            dict.into_py_any(py)
        }
        _ => Ok(py.None()),
    }
}
