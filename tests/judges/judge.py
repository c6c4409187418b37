"""Runs a kernel on NumPy's arrays through the command, and keeps score."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

# The command, with any options of its own.
ISAFORM = shlex.split(os.environ.get("ISAFORM", "isaform"))
SCALARS = {np.dtype(np.int32): "i32", np.dtype(np.int64): "i64", np.dtype(np.float32): "f32"}
failures: list[str] = []
# The mnemonics that have run, for each processor.
ran: dict[str, set[str]] = {}


def isaform(*arguments: object) -> str:
    """What the command prints. If it fails, its message is raised."""
    done = subprocess.run([*ISAFORM, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return done.stdout


def run(arch: str, file: Path, options: list[object], arguments: list[Any]) -> list[Any]:
    """The arguments as the kernel leaves them."""
    with tempfile.TemporaryDirectory() as folder:
        paths = {at: Path(folder, str(at)) for at, it in enumerate(arguments) if isinstance(it, np.ndarray)}
        for at, path in paths.items():
            path.write_bytes(arguments[at].tobytes())
        written = [
            f"inout:{paths[at]}" if at in paths else f"{SCALARS[it.dtype]}:{it}" for at, it in enumerate(arguments)
        ]
        counts = isaform("run", file, "--counts", *options, *written)
        ran.setdefault(arch, set()).update(re.findall(r"(?m)(?:^ *\d+ +[0-9a-f]+ +|:: )(\w+)", counts))
        return [
            np.fromfile(paths[at], np.uint8).view(it.dtype).reshape(it.shape) if at in paths else it
            for at, it in enumerate(arguments)
        ]


def compare(name: str, ours: Any, theirs: Any, tolerance: float) -> None:
    """Allows an error of `tolerance` times the largest value. With none, the values must be equal."""
    if tolerance == 0:
        error = float(np.mean((ours != theirs) & ((ours == ours) | (theirs == theirs))))
    else:
        ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
        error = float(np.abs(ours - theirs).max() / np.abs(theirs).max())
    note(name, error <= tolerance, f"{error:.2g}")


def note(name: str, is_right: bool, detail: str) -> None:
    print(f"{'ok' if is_right else 'WRONG':6}{name}: {detail}", flush=True)
    if not is_right:
        failures.append(name)


def verdict() -> int:
    """Sums up, and gives the exit status."""
    for arch, mnemonics in ran.items():
        print(f"ran on {arch}:", *sorted(mnemonics))
    print(f"{len(failures)} wrong")
    return 1 if failures else 0
