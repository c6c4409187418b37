"""The stubs, the documentation and the examples."""

import doctest
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import isaform


def test_the_stubs_match_the_module(tmp_path):
    assert Path(isaform.__file__).with_name("py.typed").exists()
    # A compiled class has this method in a slot, where it has no name.
    (tmp_path / "unseen").write_text(r"isaform\._native\.(Arch|KernelBuilder)\.__getattr__")
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "--allowlist=unseen", "isaform"], cwd=tmp_path, check=True)


def test_all_that_is_public_has_a_docstring():
    items = [getattr(isaform, name) for name in isaform.__all__]
    members = [getattr(it, name) for it in items if inspect.isclass(it) for name in vars(it) if name[0] != "_"]
    assert len(members) > 50 and [it for it in items + members if not it.__doc__] == []
    assert doctest.testmod(isaform) == (0, 3)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manual_runs(root, page, monkeypatch):
    monkeypatch.chdir(root)
    blocks, names = re.findall(r"```python\n(.*?)```", (root / page).read_text(), re.DOTALL), {}
    assert blocks
    for block in blocks:
        exec(block, names)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tile", [4, 8, 16, 32])
def test_the_generated_product_is_sound(root, tile):
    code = runpy.run_path(root / "python/examples/gemm.py")["generate"](tile)
    kernel = isaform.CodeObject(code).kernels["gemm"]
    assert sum(it.mnemonic == "v_fmac_f32" for it in kernel.instructions.values()) == tile
    assert kernel.metadata[".group_segment_fixed_size"] == 8 * tile * tile
    assert isaform.check(code, strict=True) == []
