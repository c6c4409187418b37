//! The builder, whose methods are the processor's mnemonics.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use isaform::object::{self, ArgumentKind};
use isaform::{Span, Statement};
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::arch::Arch;
use crate::errors::{Failure, Outcome};
use crate::input::{self, bits, wrong};
use crate::instruction::Instruction;
use crate::operand;
use crate::statement::Signature;

/// The kernel that a builder, its methods and its labels share. They hold no Python object, so they
/// make no cycle. No Python code runs while it is locked.
#[derive(Clone)]
struct Shared(Arc<Mutex<object::KernelBuilder>>);

impl Shared {
    #[inline]
    fn lock(&self) -> MutexGuard<'_, object::KernelBuilder> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn own(&self, label: &Label) -> Outcome<object::KernelLabel> {
        match Arc::ptr_eq(&self.0, &label.kernel.0) {
            true => Ok(label.label),
            false => Err(Failure::new(format!("the label `{}` is another kernel's", label.name))),
        }
    }
}

/// Builds one kernel. Each mnemonic is a method, and each register an attribute.
///
/// `workgroup` is the size of the work-groups that it needs. Other keywords set fields of its
/// descriptor, such as `group_segment_fixed_size`; the rest follows from the code and the arguments.
#[pyclass(module = "isaform", frozen, dict)]
pub struct KernelBuilder {
    arch: &'static isaform::Arch,
    kernel: Shared,
}

#[pymethods]
impl KernelBuilder {
    #[new]
    #[pyo3(signature = (name, arch, *, workgroup=None, **descriptor))]
    fn new(
        name: &str,
        arch: &Bound<'_, PyAny>,
        workgroup: Option<[u32; 3]>,
        descriptor: Option<&Bound<'_, PyDict>>,
    ) -> Outcome<Self> {
        let target = input::target(arch)?;
        let mut kernel = object::KernelBuilder::new(target, name)?;
        workgroup.map(|size| kernel.workgroup_size(size)).transpose()?;
        for (field, value) in descriptor.into_iter().flatten() {
            kernel.set(field.extract()?, bits(&value)?)?;
        }
        Ok(Self { arch: target.arch(), kernel: Shared(Arc::new(Mutex::new(kernel))) })
    }

    /// The processor that it is for.
    #[getter]
    fn arch(&self) -> Arch {
        Arch(self.arch)
    }

    /// Its instructions so far. A branch to a label gets its distance only in `build`.
    #[getter]
    fn instructions(&self) -> Vec<Instruction> {
        self.kernel.lock().instructions().iter().copied().map(Instruction).collect()
    }

    /// Declares the next argument as an address of global memory, and returns its offset.
    fn buffer(&self, name: &str) -> Outcome<u32> {
        Ok(self.kernel.lock().argument(name, ArgumentKind::Buffer)?)
    }

    /// Declares the next argument as a value of `size` bytes, and returns its offset.
    #[pyo3(signature = (name, size=4))]
    fn value(&self, name: &str, size: u16) -> Outcome<u32> {
        Ok(self.kernel.lock().argument(name, ArgumentKind::Value { size })?)
    }

    /// A label with no place yet. Only messages use its name.
    fn label(&self, name: String) -> Label {
        let label = self.kernel.lock().label(&name);
        Label { kernel: self.kernel.clone(), label, name }
    }

    /// Puts `label` before the next instruction, and returns it.
    fn place<'py>(&self, label: Bound<'py, Label>) -> Outcome<Bound<'py, Label>> {
        let own = self.kernel.own(label.get())?;
        self.kernel.lock().place(own)?;
        Ok(label)
    }

    /// Appends an instruction that was parsed or decoded.
    fn append(&self, instruction: &Instruction) -> Outcome<()> {
        Ok(self.kernel.lock().append(instruction.0)?)
    }

    /// Appends two instructions that are encoded together. Each is a method, then its operands.
    #[pyo3(signature = (first, second, /, **modifiers))]
    fn pair(
        &self,
        first: &Bound<'_, PyTuple>,
        second: &Bound<'_, PyTuple>,
        modifiers: Option<&Bound<'_, PyDict>>,
    ) -> Outcome<()> {
        let signature = |half: &Bound<'_, PyTuple>| -> PyResult<Signature> {
            let method = half.get_item(0)?;
            Ok(method.cast::<Emitter>().map_err(|_| wrong("a mnemonic", &method))?.get().signature)
        };
        let (own, partner) = (signature(first)?, signature(second)?);
        let operand = |value: &Bound<'_, PyAny>| Ok(operand::from_python(self.arch, value)?);
        let operands = [first, second].map(|half| half.get_slice(1, half.len()));
        let statement = own.apply(Statement::new(own.mnemonic), &operands[0], None, operand)?;
        let statement = statement.paired_with(partner.mnemonic.opcode());
        let statement = partner.apply(statement, &operands[1], modifiers, operand)?;
        Ok(self.kernel.lock().push(&statement)?)
    }

    /// The bytes of a loadable code object, or of a `relocatable` one.
    #[pyo3(signature = (*, relocatable=false))]
    fn build(&self, py: Python<'_>, relocatable: bool) -> Outcome<Vec<u8>> {
        Ok(py.detach(|| {
            let object = self.kernel.lock().finish()?;
            if relocatable { object.to_relocatable() } else { object.to_loadable() }
        })?)
    }

    fn __getattr__(slf: &Bound<'_, Self>, name: &str) -> PyResult<Py<PyAny>> {
        let (py, Self { arch, kernel }) = (slf.py(), slf.get());
        let found = match arch.mnemonic(name) {
            Some(mnemonic) => {
                let (signature, kernel) = (Signature::of(mnemonic), kernel.clone());
                Py::new(py, Emitter { kernel, signature })?.into_any()
            }
            None => Arch(arch).named(py, name).ok_or_else(|| {
                let error = arch.unknown_mnemonic(name, Span::default());
                let help = error.help().map(|it| format!("; {it}")).unwrap_or_default();
                PyAttributeError::new_err(format!("{}{help}", error.message()))
            })??,
        };
        // Python finds it by itself from now on, which is several times as fast.
        slf.setattr(name, &found)?;
        Ok(found)
    }

    fn __dir__(slf: &Bound<'_, Self>) -> PyResult<Vec<String>> {
        let mut names: Vec<String> = slf.get_type().dir()?.extract()?;
        names.extend(slf.get().arch().mnemonics().into_iter().map(String::from));
        Ok(names)
    }

    fn __repr__(&self) -> String {
        let kernel = self.kernel.lock();
        let (name, count) = (kernel.name(), kernel.instructions().len());
        format!("<KernelBuilder {name}: {count} instructions for {:?}>", self.arch)
    }
}

/// A mnemonic of a `KernelBuilder`. Calling it appends an instruction.
///
/// Operands are positional. Keywords are modifiers, or the fields of a structured immediate.
#[pyclass(module = "isaform", frozen)]
pub struct Emitter {
    kernel: Shared,
    signature: Signature,
}

#[pymethods]
impl Emitter {
    #[pyo3(signature = (*operands, **modifiers))]
    fn __call__(
        &self,
        operands: &Bound<'_, PyTuple>,
        modifiers: Option<&Bound<'_, PyDict>>,
    ) -> Outcome<()> {
        let mnemonic = self.signature.mnemonic;
        let operand = |value: &Bound<'_, PyAny>| match value.cast_exact::<Label>() {
            Ok(label) => Ok(self.kernel.own(label.get())?.into()),
            Err(_) => Ok(operand::from_python(mnemonic.opcode().arch(), value)?),
        };
        let statement =
            self.signature.apply(Statement::new(mnemonic), operands, modifiers, operand)?;
        Ok(self.kernel.lock().push(&statement)?)
    }

    fn __repr__(&self) -> String {
        format!("<Emitter {}>", self.signature.mnemonic)
    }
}

/// A place in a kernel's code, and the operand of a branch to it.
#[pyclass(module = "isaform", frozen)]
pub struct Label {
    kernel: Shared,
    label: object::KernelLabel,
    /// What messages call it.
    #[pyo3(get)]
    name: String,
}

#[pymethods]
impl Label {
    fn __repr__(&self) -> String {
        format!("<Label {}>", self.name)
    }
}
