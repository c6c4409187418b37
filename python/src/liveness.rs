//! Which registers of a kernel are live, and which a patch may take.

use pyo3::prelude::*;

use crate::arch::unknown;
use crate::errors::{Failure, Outcome};
use crate::operand::Register;

/// The registers in use just before each instruction of a kernel, which is given by its offset.
///
/// A register is live if some path reads it before it writes it. It is free if the descriptor asks
/// for it and new code may overwrite it in every lane. A `file` is a name such as `vgpr` or `scc`.
#[pyclass(module = "isaform", frozen)]
pub struct Liveness {
    arch: &'static isaform::Arch,
    analysis: isaform::ir::Liveness,
}

impl Liveness {
    pub fn of(kernel: &isaform::object::Kernel<'_>) -> Self {
        Self { arch: kernel.arch(), analysis: kernel.liveness() }
    }

    fn point(&self, offset: u32) -> Outcome<usize> {
        let point = self.analysis.point_at(offset);
        point.ok_or_else(|| Failure::new(format!("no instruction starts at {offset}")))
    }

    fn file(&self, name: &str) -> Outcome<&'static isaform::RegisterFile> {
        let names = self.arch.register_files().iter().map(|it| it.name());
        self.arch.register_file(name).ok_or_else(|| unknown("register file", name, names))
    }

    fn register(&self, register: isaform::Register) -> Register {
        Register { arch: self.arch, register }
    }
}

#[pymethods]
impl Liveness {
    /// The registers that are live at `offset`.
    #[pyo3(signature = (offset, file="vgpr"))]
    fn live(&self, offset: u32, file: &str) -> Outcome<Vec<Register>> {
        let live = self.analysis.live(self.point(offset)?, self.file(file)?);
        Ok(live.into_iter().map(|it| self.register(it)).collect())
    }

    /// The registers that are free at `offset`.
    #[pyo3(signature = (offset, file="vgpr"))]
    fn free(&self, offset: u32, file: &str) -> Outcome<Vec<Register>> {
        let free = self.analysis.free(self.point(offset)?, self.file(file)?);
        Ok(free.into_iter().map(|it| self.register(it)).collect())
    }

    /// The lowest `count` adjacent registers that are free at `offset` and aligned, or `None`.
    #[pyo3(signature = (offset, file="vgpr", count=1))]
    fn free_register(&self, offset: u32, file: &str, count: u8) -> Outcome<Option<Register>> {
        let free = self.analysis.free_register(self.point(offset)?, self.file(file)?, count);
        Ok(free.map(|it| self.register(it)))
    }

    /// How many registers are live before each instruction, in their order.
    #[pyo3(signature = (file="vgpr"))]
    fn pressure(&self, file: &str) -> Outcome<Vec<u16>> {
        Ok(self.analysis.pressure(self.file(file)?))
    }
}
