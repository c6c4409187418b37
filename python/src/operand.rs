//! Registers and other operands, to and from Python's values.

use std::hash::{Hash, Hasher};

use isaform::{Half, Value};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PySlice};

use crate::arch::{Arch, Recipe};
use crate::input::{bits, wrong};

/// Numbered registers. `v[4]` is one, and `v[4:7]` is four: a range includes both ends.
#[pyclass(module = "isaform", frozen)]
pub struct RegisterFile {
    arch: &'static isaform::Arch,
    file: &'static isaform::RegisterFile,
}

impl RegisterFile {
    pub fn with_prefix(arch: &'static isaform::Arch, prefix: &str) -> Option<Self> {
        let (_, file) = arch.isa.prefixes.iter().find(|(own, _)| own.as_str() == prefix)?;
        Some(Self { arch, file })
    }

    #[inline]
    fn index(&self, value: &Bound<'_, PyAny>) -> PyResult<u16> {
        let (index, count) = (value.extract::<i64>()?, self.file.count());
        u16::try_from(index).ok().filter(|&it| it < count).ok_or_else(|| {
            let name = self.file.name();
            PyIndexError::new_err(format!("the {name}s are 0 to {}, not {index}", count - 1))
        })
    }
}

#[pymethods]
impl RegisterFile {
    fn __getitem__(&self, key: &Bound<'_, PyAny>) -> PyResult<Register> {
        let Ok(range) = key.cast_exact::<PySlice>() else {
            return Ok(Register { arch: self.arch, register: self.file.at(self.index(key)?) });
        };
        let py = key.py();
        let first = self.index(&range.getattr(pyo3::intern!(py, "start"))?)?;
        let last = self.index(&range.getattr(pyo3::intern!(py, "stop"))?)?;
        let has_step = !range.getattr(pyo3::intern!(py, "step"))?.is_none();
        if has_step || last < first || last - first >= u8::MAX.into() {
            let message = "a range goes up from its first register to its last, and has under 256";
            return Err(PyValueError::new_err(message));
        }
        Ok(Register { arch: self.arch, register: self.file.range(first..=last) })
    }

    fn __len__(&self) -> usize {
        self.file.count().into()
    }

    fn __repr__(&self) -> String {
        format!("<RegisterFile {} of {}>", self.file.name(), self.arch)
    }
}

/// One register, half of one, or several adjacent ones. `-` and `abs` give an `Operand`.
#[pyclass(module = "isaform", frozen, eq, hash)]
pub struct Register {
    pub arch: &'static isaform::Arch,
    pub register: isaform::Register,
}

impl Register {
    /// `v0` is the same on every processor.
    fn key(&self) -> impl Hash + Eq {
        let isaform::Register { file, index, count, half } = self.register;
        (file.name(), index, count, half)
    }

    fn half(&self, half: Half) -> PyResult<Self> {
        if self.register.file.halves.is_none() || self.register.count != 1 {
            return Err(PyValueError::new_err(format!("`{}` has no halves", self.register)));
        }
        Ok(Self { arch: self.arch, register: self.register.with_half(half) })
    }

    fn to_operand(&self) -> Operand {
        Operand { arch: self.arch, operand: self.register.into() }
    }
}

impl PartialEq for Register {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Hash for Register {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

#[pymethods]
impl Register {
    /// The name of its file in the definitions, such as `vgpr`.
    #[getter]
    fn file(&self) -> &str {
        self.register.file.name()
    }

    /// The number of its first register.
    #[getter]
    fn index(&self) -> u16 {
        self.register.index
    }

    /// How many registers it has.
    #[getter]
    fn count(&self) -> u8 {
        self.register.count
    }

    /// Its low half.
    #[getter]
    fn l(&self) -> PyResult<Self> {
        self.half(Half::Low)
    }

    /// Its high half.
    #[getter]
    fn h(&self) -> PyResult<Self> {
        self.half(Half::High)
    }

    /// Whether the two have a register in common.
    fn overlaps(&self, other: &Self) -> bool {
        self.register.overlaps(moved_to(self.arch, other.register))
    }

    fn __neg__(&self) -> Operand {
        self.to_operand().__neg__()
    }

    fn __abs__(&self) -> Operand {
        self.to_operand().__abs__()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Recipe<'py> {
        let is_high = self.register.half.map(|half| half == Half::High);
        Arch::recipe(py, self.arch, "_register", (self.file(), self.index(), self.count(), is_high))
    }

    fn __repr__(&self) -> String {
        self.register.to_string()
    }
}

/// An operand that is more than a register or a number, such as `-|v1|`, `lit(1.0)` or `off`.
#[pyclass(module = "isaform", frozen, eq, hash)]
pub struct Operand {
    arch: &'static isaform::Arch,
    operand: isaform::Operand,
}

impl PartialEq for Operand {
    fn eq(&self, other: &Self) -> bool {
        self.__repr__() == other.__repr__()
    }
}

impl Hash for Operand {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.__repr__().hash(state);
    }
}

#[pymethods]
impl Operand {
    /// The register, number or word, with nothing around it.
    #[getter]
    fn value(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        match self.operand.value {
            Value::Word(word) => word.into_py_any(py),
            value => to_python(py, self.arch, value.into()),
        }
    }

    /// Whether it is negated.
    #[getter]
    fn neg(&self) -> bool {
        self.operand.neg
    }

    /// Whether its absolute value is taken.
    #[getter]
    fn abs(&self) -> bool {
        self.operand.abs
    }

    fn __neg__(&self) -> Self {
        Self { arch: self.arch, operand: self.operand.negated() }
    }

    fn __abs__(&self) -> Self {
        Self { arch: self.arch, operand: self.operand.absolute() }
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Recipe<'py> {
        Arch::recipe(py, self.arch, "operand", (self.__repr__(),))
    }

    fn __repr__(&self) -> String {
        self.operand.to_string()
    }
}

/// A bare register or number is its own Python value, and anything else an [`Operand`].
pub fn to_python(
    py: Python<'_>,
    arch: &'static isaform::Arch,
    operand: isaform::Operand,
) -> PyResult<Py<PyAny>> {
    let is_bare = !(operand.neg || operand.abs || operand.sext) && operand.literal.is_none();
    match operand.value {
        Value::Register(register) if is_bare => Register { arch, register }.into_py_any(py),
        Value::Integer(value) if is_bare => value.into_py_any(py),
        Value::Float(value) if is_bare => value.into_py_any(py),
        _ => Operand { arch, operand }.into_py_any(py),
    }
}

/// The reverse of [`to_python`], for an instruction of `arch`.
#[inline]
pub fn from_python(
    arch: &'static isaform::Arch,
    value: &Bound<'_, PyAny>,
) -> PyResult<isaform::Operand> {
    if let Ok(register) = value.cast_exact::<Register>() {
        let &Register { arch: own, register } = register.get();
        Ok(if own == arch { register } else { moved_to(arch, register) }.into())
    } else if value.is_exact_instance_of::<PyInt>() {
        Ok(bits(value)?.into())
    } else if let Ok(float) = value.cast_exact::<PyFloat>() {
        Ok(float.value().into())
    } else if let Ok(operand) = value.cast_exact::<Operand>() {
        let operand = operand.get().operand;
        Ok(operand.register().map_or(operand, |it| operand.with_value(moved_to(arch, it))))
    } else if value.hasattr("__index__")? {
        Ok(bits(value)?.into())
    } else {
        let float = value.extract::<f64>().map_err(|_| wrong("a register or a number", value))?;
        Ok(float.into())
    }
}

/// The register of the same name in `arch`, where there is one.
fn moved_to(arch: &isaform::Arch, register: isaform::Register) -> isaform::Register {
    let file = arch.register_file(register.file.name()).unwrap_or(register.file);
    isaform::Register { file, ..register }
}
