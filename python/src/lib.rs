//! The compiled half of the Python package: a thin shell over the library.
//!
//! The comments on what Python can see are its docstrings, and `isaform/_native.pyi` has its types.

#[cfg(panic = "abort")]
compile_error!("a panic must unwind to become an exception; build with `pip` or `maturin`");

mod analysis;
mod arch;
mod builder;
mod code_object;
#[expect(dead_code, reason = "its `main` is the executable's")]
#[path = "../../src/bin/isaform/main.rs"]
mod command;
mod errors;
mod fields;
mod info;
mod input;
mod instruction;
mod liveness;
mod operand;
mod programs;
mod run;
mod statement;
mod timeline;

use pyo3::prelude::*;

/// The compiled half of `isaform`.
#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::{Write, stdout};

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        analysis::{Finding, check, run_passes},
        arch::Arch,
        builder::{Emitter, KernelBuilder, Label},
        code_object::{CodeObject, Kernel},
        fields::{Immediate, Record},
        info::{Diff, FunctionDiff, Info, diff, info},
        instruction::{Instruction, Timing},
        liveness::Liveness,
        operand::{Operand, Register, RegisterFile},
        programs::{assemble, disassemble, link, unbundle},
        run::run,
        timeline::{Timeline, Times, timeline},
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }

    /// Runs the `isaform` command, and returns its exit status. It may end the process.
    #[pyfunction]
    fn _run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        let status = py.detach(|| super::command::execute(arguments));
        // Only a Rust executable does this by itself.
        _ = stdout().flush();
        status
    }
}
