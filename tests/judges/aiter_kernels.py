"""Holds the interpreter against NumPy, on kernels that AMD ships for gfx1250.

usage: aiter_kernels.py FOLDER [PART_OF_A_NAME...]

FOLDER is `hsa/gfx1250` of the repository ROCm/aiter. It needs `pip install numpy ml_dtypes`, and `ISAFORM` names
the command.
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from ml_dtypes import bfloat16, float4_e2m1fn, float8_e4m3fn

from judge import compare, note, run, verdict

random = np.random.default_rng(1)


def in_tiles(matrix: Any, rows: int, columns: int) -> Any:
    """The bytes of a matrix, with each tile in one piece."""
    height, width = matrix.shape
    return matrix.view(np.uint8).reshape(height // rows, rows, width // columns, columns).swapaxes(1, 2).copy()


def gemm(file: Path, m: int, n: int, k: int, grid: str) -> None:
    """Small floats, with a power of two for each 32 of them. The kernel shares the tiles among 256 workgroups."""
    is_fp4 = "fp8fp4_" in file.name
    a = random.normal(0, 2, (m, k)).astype(float8_e4m3fn)
    b = random.normal(0, 2, (n, k)).astype(float4_e2m1fn if is_fp4 else float8_e4m3fn)
    scales = [random.integers(124, 131, (rows, k // 32), np.uint8) for rows in (m, n)]
    wide = [it.astype(np.float64) * 2.0 ** (by.repeat(32, 1) - 127.0) for it, by in zip((a, b), scales, strict=True)]
    b = b.view(np.uint8)[:, ::2] | b.view(np.uint8)[:, 1::2] << 4 if is_fp4 else b
    buffers = [np.zeros((m, n), bfloat16), in_tiles(a, 2, 128), in_tiles(b, 16, 16)]
    buffers += [in_tiles(it, 32, 4) for it in scales]
    numbers = np.int32([2 * n, k, b.shape[1], k // 32, k // 32, m, n, k, 1])
    result = run("gfx1250", file, ["--grid", grid, "--block", 128], [*buffers, *numbers])[0]
    compare(f"{file.name} {m}x{n}x{k}", result, wide[0] @ wide[1].T, 2**-8)


def attention(file: Path, depth: int, queries: int, keys: int) -> None:
    """Two heads. The kernels of depth 64 add a term of their own to each sum of weights, which is made to vanish."""
    heads, scale = 2, depth**-0.5
    q, k, v = (random.normal(size=(length, heads, depth)).astype(bfloat16) for length in (queries, keys, keys))
    scores = np.einsum("qhd,khd->hqk", q.astype(np.float64), k.astype(np.float64)) * scale
    if "mask" in file.name:
        scores[:, ~np.tri(queries, keys, keys - queries, dtype=bool)] = -np.inf
    weights = np.exp(scores - scores.max(2, keepdims=True))
    expected = np.einsum("hqk,khd->qhd", weights / weights.sum(2, keepdims=True), v.astype(np.float64))
    row, head = 2 * heads * depth, 2 * depth
    # With its bit for taking the keys in reverse, a kernel fetches a tile that lies before them, and never uses it.
    forward = 4
    of_queries, of_keys = [row, head, queries * row], [row, head, keys * row]
    numbers = [
        queries,
        row,
        128 * row,
        head,
        queries * row,
        1,
        *of_keys,
        forward,
        1,
        keys,
        heads,
        *of_keys,
        *of_queries,
    ]
    buffers = [np.zeros_like(q), q, k, v, np.zeros((heads, queries), np.float32)]
    arguments = [*buffers, np.float32(scale), *np.int32([*numbers, 4 * queries]), np.full(heads, -1e4, np.float32)]
    result = run("gfx1250", file, ["--grid", f"{heads},{-(-queries // 128)}", "--block", 128], arguments)[0]
    compare(f"{file.name} {queries}x{keys}", result, expected, 2**-7)


def main(folder: Path, parts: list[str]) -> int:
    cases: dict[str, Any] = {}
    for kinds in ["fp8fp8", "fp8fp4"]:
        start = f"mxfp8fp4gemm/f8gemm_bf16_mx{kinds}_ABpreShuffle"
        # With fewer columns than its stages hold, a kernel fetches past the end of A.
        cases[f"{start}_64x512_4x1_ps.co"] = partial(gemm, m=64, n=2048, k=1024, grid="256")
        cases[f"{start}_256x256_4x4_ps.co"] = partial(gemm, m=1024, n=1024, k=512, grid="64,4")
    for depth in [64, 128]:
        for mask in ["", "_mask"]:
            name = f"fmha_fwd_bf16/fmha_bf16_pertokenBf16_hd{depth}_128x256{mask}.co"
            cases[name] = partial(attention, depth=depth, queries=200, keys=600)
    for name, case in cases.items():
        try:
            if any(part in name for part in parts or [""]):
                case(folder / name)
        except RuntimeError as refusal:
            note(name, False, str(refusal))
    return verdict()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]) if len(sys.argv) > 1 else __doc__)
