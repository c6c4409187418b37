"""Holds the interpreter against NumPy, on kernels that Triton compiles, before and after the passes.

usage: triton_kernels.py [PART_OF_A_NAME...]

It needs `pip install triton==3.9.0 numpy ml_dtypes`, and no GPU. `ISAFORM` names the command.
"""

import math
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from judge import compare, isaform, note, run, verdict

TYPES = {
    "float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64", "int8": "i8", "uint8": "u8",
    "int32": "i32", "int64": "i64", "float8_e4m3fn": "fp8e4nv", "float8_e5m2": "fp8e5",
    "float8_e4m3fnuz": "fp8e4b8", "float8_e5m2fnuz": "fp8e5b16",
}  # fmt: skip
Tensor = tl.tensor


@triton.jit
def matmul(c: Tensor, a: Tensor, b: Tensor, n: Tensor, k: Tensor, M: tl.constexpr, K: tl.constexpr) -> None:
    rows, columns = tl.program_id(0) * M + tl.arange(0, M)[:, None], tl.program_id(1) * M + tl.arange(0, M)[None, :]
    total = tl.zeros((M, M), c.dtype.element_ty)
    for step in range(0, k, K):
        inner = step + tl.arange(0, K)
        left, right = tl.load(a + rows * k + inner[None, :]), tl.load(b + inner[:, None] * n + columns)
        total = tl.dot(left, right, total, input_precision="ieee", out_dtype=c.dtype.element_ty)
    tl.store(c + rows * n + columns, total)


@triton.jit
def tiled(c: Tensor, a: Tensor, b: Tensor, m: Tensor, n: Tensor, k: Tensor, B: tl.constexpr) -> None:
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [B, B])
    right = tl.make_tensor_descriptor(b, [k, n], [n, 1], [B, B])
    row, column, total = tl.program_id(0) * B, tl.program_id(1) * B, tl.zeros((B, B), tl.float32)
    for step in range(0, k, B):
        total = tl.dot(left.load([row, step]), right.load([step, column]), total)
    tl.make_tensor_descriptor(c, [m, n], [n, 1], [B, B]).store([row, column], total)


@triton.jit
def scaled(c: Tensor, a: Tensor, b: Tensor, x: Tensor, y: Tensor, A: tl.constexpr, P: tl.constexpr) -> None:
    rows, blocks = tl.arange(0, 32), tl.arange(0, 32)[:, None] * 4 + tl.arange(0, 4)[None, :]
    left = tl.load(a + rows[:, None] * (128 // P) + tl.arange(0, 128 // P)[None, :])
    right = tl.load(b + rows[None, :] * 128 + tl.arange(0, 128)[:, None])
    total = tl.dot_scaled(left, tl.load(x + blocks), A, right, tl.load(y + blocks), "e4m3")
    tl.store(c + rows[:, None] * 32 + rows[None, :], total)


@triton.jit
def softmax(y: Tensor, x: Tensor, n: Tensor, B: tl.constexpr) -> None:
    at, inside = tl.program_id(0) * n + tl.arange(0, B), tl.arange(0, B) < n
    row = tl.load(x + at, mask=inside, other=-float("inf"))
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(y + at, weights / tl.sum(weights, 0), mask=inside)


@triton.jit
def attention(out: Tensor, q: Tensor, k: Tensor, v: Tensor, n: Tensor, B: tl.constexpr) -> None:
    tile = tl.arange(0, B)[:, None] * B + tl.arange(0, B)[None, :]
    query = tl.load(q + tl.program_id(0) * B * B + tile)
    peak, mass = tl.full((B,), -float("inf"), tl.float32), tl.zeros((B,), tl.float32)
    total = tl.zeros((B, B), tl.float32)
    for start in range(0, n, B):
        scores = tl.dot(query, tl.trans(tl.load(k + start * B + tile)))
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, fade = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        total = tl.dot(weights.to(tl.bfloat16), tl.load(v + start * B + tile), total * fade[:, None])
        peak, mass = higher, mass * fade + tl.sum(weights, 1)
    tl.store(out + tl.program_id(0) * B * B + tile, total / mass[:, None])


@triton.jit
def each(y: Tensor, x: Tensor, F: tl.constexpr) -> None:
    at = tl.program_id(0) * 512 + tl.arange(0, 512)
    value = tl.load(x + at)
    if F == "scan":
        value = tl.cumsum(value, 0)
    elif F == "sort":
        value = tl.sort(value)
    elif F == "curves":
        value = (
            tl.sin(value) + tl.cos(value * 2.0**32) + tl.log(tl.abs(value)) + tl.erf(value) + tl.rsqrt(value * value)
        )
    tl.store(y + at, value.to(y.dtype.element_ty))


@triton.jit
def histogram(counts: Tensor, x: Tensor, bins: Tensor) -> None:
    found = tl.load(x + tl.program_id(0) * 256 + tl.arange(0, 256)) % bins
    tl.atomic_add(counts + found, tl.full((256,), 1, counts.dtype.element_ty))


@dataclass
class Case:
    """The first argument is the result."""

    name: str
    kernel: Any
    grid: str
    arguments: list[Any]
    constants: dict[str, Any]
    expected: Any
    tolerance: float = 0
    fuses: bool = True


def products(arch: str, random: np.random.Generator) -> Iterator[Case]:
    small = ["float8_e4m3fnuz", "float8_e5m2fnuz"] if arch == "gfx942" else ["float8_e4m3fn", "float8_e5m2"]
    pairs = [(it, it) for it in ["float16", "bfloat16", "float32", "float64", "int8"]]
    for left, right in pairs + [(a, b) for a in small for b in small]:
        for tile, depth in [(64, 64), (32, 128)]:
            a, b = (random.normal(0, 20, (64, 256)).astype(left), random.normal(0, 20, (256, 64)).astype(right))
            c = a.astype(np.float64) @ b.astype(np.float64)
            arguments = [np.zeros_like(c, {"int8": "int32", "float64": left}.get(left, "float32")), a, b]
            name, grid = f"matmul {left} {right} {tile}", f"{64 // tile},{64 // tile}"
            sizes = [np.int32(64), np.int32(256)]
            yield Case(name, matmul, grid, arguments + sizes, {"M": tile, "K": depth}, c, 1e-6)
    a, b = random.normal(size=(80, 112)).astype("float16"), random.normal(size=(112, 96)).astype("float16")
    c = a.astype(np.float64) @ b.astype(np.float64)
    yield Case("tiled", tiled, "2,2", [np.zeros_like(c, "float32"), a, b, *np.int32([80, 96, 112])], {"B": 64}, c, 1e-6)
    for kind, per_byte, of in [("e4m3", 1, "float8_e4m3fn"), ("e5m2", 1, "float8_e5m2"), ("e2m1", 2, "float4_e2m1fn")]:
        a, b = random.normal(0, 2, (32, 128)).astype(of), random.normal(0, 2, (32, 128)).astype("float8_e4m3fn")
        x, y = random.integers(124, 131, (2, 32, 4), np.uint8)
        wide = [it.astype(np.float64) * 2.0 ** (by.repeat(32, 1) - 127.0) for it, by in [(a, x), (b, y)]]
        a = a if per_byte == 1 else a.view(np.uint8)[:, ::2] | a.view(np.uint8)[:, 1::2] << 4
        arguments = [np.zeros((32, 32), "float32"), a, b, x, y]
        yield Case(f"scaled {kind}", scaled, "1", arguments, {"A": kind, "P": per_byte}, wide[0] @ wide[1].T, 1e-6)
    values = random.normal(0, 20, 1024).astype("float32")
    values[:512] /= 4096
    for narrow in [*small, "float16", "bfloat16"]:
        for wide in ["float32", "float16"]:
            for source, to in [(wide, narrow), (narrow, wide)]:
                x = values.astype(source)
                yield Case(f"convert {source} {to}", each, "2", [np.zeros(1024, to), x], {"F": ""}, x.astype(to))


def others(random: np.random.Generator) -> Iterator[Case]:
    def weights(scores: Any) -> Any:
        powers = np.exp(scores - scores.max(1, keepdims=True))
        return powers / powers.sum(1, keepdims=True)

    x = random.normal(0, 3, (3, 1008)).astype("float32")
    yield Case("softmax", softmax, "3", [np.zeros_like(x), x, np.int32(1008)], {"B": 1024}, weights(x), 1e-5)
    q, k, v = random.normal(0, 0.5, (3, 128, 64)).astype(ml_dtypes.bfloat16)
    out = weights(q.astype(np.float64) @ k.astype(np.float64).T) @ v.astype(np.float64)
    yield Case(
        "attention", attention, "2", [np.zeros_like(out, "float32"), q, k, v, np.int32(128)], {"B": 64}, out, 5e-3
    )
    for of in ["int64", "int32", "float32", "float64"]:
        x = random.integers(-(2**40) if of == "int64" else -999, 999, (2, 512)).astype(of)
        yield Case(f"scan {of}", each, "2", [np.zeros_like(x), x], {"F": "scan"}, x.cumsum(1))
        yield Case(f"sort {of}", each, "2", [np.zeros_like(x), x], {"F": "sort"}, np.sort(x))
    for of, tolerance in [("float32", 1e-6), ("float64", 1e-14)]:
        x = (random.uniform(0.1, 9, 512) * random.choice([-1, 1], 512)).astype(of)
        w = x.astype(np.float64)
        y = np.sin(w) + np.cos(w * 2.0**32) + np.log(abs(w)) + np.vectorize(math.erf)(w) + 1 / abs(w)
        # Triton would fuse products in the device library's exact sums too, which spoils the cosine of a large double.
        yield Case(f"curves {of}", each, "1", [np.zeros_like(x), x], {"F": "curves"}, y, tolerance, fuses=False)
    for of in ["int32", "int64", "float32", "float64", "float16", "bfloat16"]:
        x = random.integers(0, 2**31, 768, np.int32)
        yield Case(f"histogram {of}", histogram, "3", [np.zeros(48, of), x, np.int32(48)], {}, np.bincount(x % 48))


def judge(arch: str, case: Case, folder: Path) -> None:
    types = ["*" * isinstance(it, np.ndarray) + TYPES[it.dtype.name] for it in case.arguments]
    signature = dict(zip(case.kernel.arg_names, types + ["constexpr"] * len(case.constants), strict=True))
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(types))}
    lanes, name = 64 if arch == "gfx942" else 32, f"{arch} {case.name}"
    source = ASTSource(case.kernel, signature, case.constants, aligned)
    compiled = triton.compile(source, target=GPUTarget("hip", arch, lanes), options={"enable_fp_fusion": case.fuses})
    options = ["--grid", case.grid, "--block", lanes * compiled.metadata.num_warps, "--lds", compiled.metadata.shared]
    (folder / "k.co").write_bytes(compiled.asm["hsaco"])
    (folder / "k.s").write_text(compiled.asm["amdgcn"])
    isaform("ir", "--passes", "all", folder / "k.s", "-o", folder / "all.s")
    for file in ["k.co", "all.s"]:
        compare(f"{name} {file}", run(arch, folder / file, options, case.arguments)[0], case.expected, case.tolerance)
    waits = r"(?m)^\s*s_wait\w*(loadcnt|asynccnt|tensorcnt| vmcnt).*"
    (folder / "fewer.s").write_text(re.sub(waits, "", compiled.asm["amdgcn"]))
    try:
        run(arch, folder / "fewer.s", options, case.arguments)
        note(f"{name} without its waits for memory", False, "it runs")
    except RuntimeError as refusal:
        note(f"{name} without its waits for memory", "missing wait" in str(refusal), str(refusal).splitlines()[0])


def main() -> int:
    for arch in ["gfx1250", "gfx942"]:
        random = np.random.default_rng(1)
        for case in [*products(arch, random), *others(random)]:
            if any(part in f"{arch} {case.name}" for part in sys.argv[1:] or [""]):
                with tempfile.TemporaryDirectory() as folder:
                    try:
                        judge(arch, case, Path(folder))
                    except RuntimeError as refusal:
                        note(f"{arch} {case.name}", False, str(refusal))
    return verdict()


if __name__ == "__main__":
    sys.exit(main())
