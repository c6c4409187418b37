"""Assemble, disassemble, build and check kernels for AMD's GPUs, with no LLVM.

>>> import isaform
>>> code = isaform.assemble("v_add_f32 v0, 1.0, v1", "gfx942", format="raw")
>>> print(isaform.Arch("gfx942").decode(code))
v_add_f32_e32 v0, 1.0, v1
"""

from ._errors import Error, InputWarning
from ._native import (
    Arch,
    CodeObject,
    Diff,
    Emitter,
    Finding,
    FunctionDiff,
    Immediate,
    Info,
    Instruction,
    Kernel,
    KernelBuilder,
    Label,
    Liveness,
    Operand,
    Record,
    Register,
    RegisterFile,
    Timeline,
    Times,
    Timing,
    assemble,
    check,
    diff,
    disassemble,
    info,
    link,
    run,
    run_passes,
    timeline,
    unbundle,
)
from ._native import __version__ as __version__

__all__ = [
    "Arch",
    "CodeObject",
    "Diff",
    "Emitter",
    "Error",
    "Finding",
    "FunctionDiff",
    "Immediate",
    "Info",
    "InputWarning",
    "Instruction",
    "Kernel",
    "KernelBuilder",
    "Label",
    "Liveness",
    "Operand",
    "Record",
    "Register",
    "RegisterFile",
    "Timeline",
    "Times",
    "Timing",
    "assemble",
    "check",
    "diff",
    "disassemble",
    "info",
    "link",
    "run",
    "run_passes",
    "timeline",
    "unbundle",
]
