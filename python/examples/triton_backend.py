"""Has Triton compile an attention kernel with isaform in place of its assembler and linker.

It needs `pip install triton==3.9.0`, and no GPU.

usage: python triton_backend.py [ARCH]
"""

import sys
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel

import isaform


def use_isaform(
    backend: object = None,
    stages: dict[str, Any] | None = None,
    options: Any = None,
    *_: object,
) -> tuple[str, str]:
    """Triton's hook for its stages. Called with no arguments, it says what to add to the keys of Triton's cache."""
    if stages is not None:
        stages["hsaco"] = lambda source, metadata: isaform.assemble(source, options.arch)
    return "isaform", isaform.__version__


@triton.jit
def attention(q, k, v, out, n, BLOCK: tl.constexpr, WIDTH: tl.constexpr):  # noqa: ANN001, ANN201
    tile = tl.arange(0, BLOCK)[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    own = tl.program_id(0) * BLOCK * WIDTH + tile
    queries = tl.load(q + own)
    highest = tl.full((BLOCK,), -float("inf"), tl.float32)
    norm = tl.zeros((BLOCK,), tl.float32)
    result = tl.zeros((BLOCK, WIDTH), tl.float32)
    for first in range(0, n, BLOCK):
        scores = tl.dot(queries, tl.trans(tl.load(k + first * WIDTH + tile)))
        raised = tl.maximum(highest, tl.max(scores, 1))
        weights = tl.exp(scores - raised[:, None])
        rescale = tl.exp(highest - raised)
        result = tl.dot(weights.to(tl.bfloat16), tl.load(v + first * WIDTH + tile), result * rescale[:, None])
        norm = norm * rescale + tl.sum(weights, 1)
        highest = raised
    tl.store(out + own, result / norm[:, None])


def compile_attention(arch: str) -> CompiledKernel:
    """Compiles the kernel above for a processor such as `gfx942`."""
    types = ["*bf16", "*bf16", "*bf16", "*fp32", "i32", "constexpr", "constexpr"]
    signature = dict(zip(attention.arg_names, types, strict=True))
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(5)}
    source = ASTSource(attention, signature, {"BLOCK": 64, "WIDTH": 64}, aligned)
    return triton.compile(source, target=GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32))


if __name__ == "__main__":
    arch = sys.argv[1] if len(sys.argv) > 1 else "gfx942"
    theirs = compile_attention(arch).asm["hsaco"]
    triton.knobs.runtime.add_stages_inspection_hook = use_isaform
    compiled = compile_attention(arch)
    ours = compiled.asm["hsaco"]
    assert ours == isaform.assemble(compiled.asm["amdgcn"], arch), "Triton has not used the hook"

    kernel, reference = (isaform.CodeObject(it).kernels["attention"] for it in (ours, theirs))
    assert (kernel.code, kernel.metadata) == (reference.code, reference.metadata)
    print(kernel, "has the code and the metadata that Triton's own tools give it")
