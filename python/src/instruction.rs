//! One machine instruction.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arch::{Arch, Recipe};
use crate::errors::{Failure, Outcome};
use crate::operand::{self, Register};
use crate::statement::argument_to_python;

/// One machine instruction. `str` gives its text, and `bytes` its encoding.
#[pyclass(module = "isaform", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct Instruction(pub isaform::Instruction);

impl Instruction {
    fn registers(&self, all: impl Iterator<Item = isaform::Register>) -> Vec<Register> {
        all.map(|register| Register { arch: self.0.arch(), register }).collect()
    }
}

#[pymethods]
impl Instruction {
    /// The processor that it is for.
    #[getter]
    fn arch(&self) -> Arch {
        Arch(self.0.arch())
    }

    /// Its name, without the suffix of its encoding; of a pair, the first.
    #[getter]
    fn mnemonic(&self) -> &str {
        self.0.opcode().name()
    }

    /// The name of the second of two instructions that are encoded together.
    #[getter]
    fn partner(&self) -> Option<&str> {
        self.0.partner().map(isaform::Opcode::name)
    }

    /// What the definitions call its format, such as `vop3`.
    #[getter]
    fn format(&self) -> &str {
        self.0.format()
    }

    /// Its operands, in the order of its text.
    #[getter]
    fn operands(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        self.0.operands().map(|it| operand::to_python(py, self.0.arch(), it.operand)).collect()
    }

    /// The modifiers that its text has, as the builder takes them.
    #[getter]
    fn modifiers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let all = PyDict::new(py);
        for modifier in self.0.modifiers() {
            all.set_item(modifier.key, argument_to_python(py, modifier.argument)?)?;
        }
        Ok(all)
    }

    /// The registers that it reads, implicit ones last.
    #[getter]
    fn reads(&self) -> Vec<Register> {
        self.registers(self.0.reads())
    }

    /// The registers that it writes, implicit ones last.
    #[getter]
    fn writes(&self) -> Vec<Register> {
        self.registers(self.0.writes())
    }

    /// Its sorts, such as `load` or `branch`.
    #[getter]
    fn classes(&self) -> Vec<String> {
        self.0.opcode().classes().iter().map(ToString::to_string).collect()
    }

    /// The wait counters that it adds to.
    #[getter]
    fn counters(&self) -> Vec<&'static str> {
        self.0.counters().into()
    }

    /// Its cycles; of a pair, those of the slower half.
    #[getter]
    fn timing(&self) -> Timing {
        let isaform::Timing { issue, latency, source } = self.0.timing();
        Timing { issue, latency, source: source.into() }
    }

    /// Where it branches to, in bytes from its own first byte.
    #[getter]
    fn branch_offset(&self) -> Option<i64> {
        self.0.branch_offset()
    }

    /// The same encoding with one operand replaced. Every other bit stays.
    fn with_operand(&self, index: usize, operand: &Bound<'_, PyAny>) -> Outcome<Self> {
        let operand = operand::from_python(self.0.arch(), operand)?;
        self.0.with_operand(index, operand).map(Self).map_err(Failure::from)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __bytes__(&self) -> Vec<u8> {
        self.0.to_bytes().to_vec()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Recipe<'py> {
        Arch::recipe(py, self.0.arch(), "decode", (self.__bytes__(),))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Instruction {:?}: {}>", self.0.arch(), self.0)
    }
}

/// How many cycles an instruction takes. These are estimates.
#[pyclass(module = "isaform", frozen, eq, hash, get_all)]
#[derive(PartialEq, Hash)]
pub struct Timing {
    /// Until the next instruction can issue.
    issue: u16,
    /// Until its result can be used.
    latency: u16,
    /// Where the figures come from.
    source: String,
}

#[pymethods]
impl Timing {
    #[new]
    fn new(issue: u16, latency: u16, source: String) -> Self {
        Self { issue, latency, source }
    }

    fn __getnewargs__(&self) -> (u16, u16, &str) {
        (self.issue, self.latency, &self.source)
    }

    fn __repr__(&self) -> String {
        format!("Timing(issue={}, latency={}, source={:?})", self.issue, self.latency, self.source)
    }
}
