"""`info`, `diff`, liveness, and sorting out what `check` finds."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest

import isaform


@pytest.fixture
def source(root):
    return (root / "examples/tile_product.s").read_text()


def test_info_is_the_commands(root, source):
    info = isaform.info(isaform.assemble(source))
    (kernel,) = info.kernels
    assert (kernel["vgprs"], kernel["agprs"], kernel["occupancy"], kernel["limited_by"]) == (12, 8, 4, ["lds"])
    assert [(it["depth"], it["hot"]) for it in kernel["loops"]] == [(0, False), (1, True)]
    assert isaform.info(source, lds=16384).kernels[0]["occupancy"] == 2

    def command(*options):
        arguments = [sys.executable, "-m", "isaform", "info", *options]
        return subprocess.run(arguments, input=source, capture_output=True, encoding="utf-8", check=True).stdout

    info = isaform.info(source)
    assert json.loads(command("--json")) == {"target": info.target, "kernels": info.kernels}
    assert (command(), command("--html", "-")) == (str(info), info.html())


def test_the_stubs_have_each_key(source):
    stubs = ast.parse(Path(isaform.__file__).with_name("_native.pyi").read_text())
    classes = [it for it in stubs.body if isinstance(it, ast.ClassDef)]
    keys = {it.name: {key.target.id for key in it.body if isinstance(key, ast.AnnAssign)} for it in classes}
    (kernel,) = isaform.info(source).kernels
    assert (keys["_KernelInfo"], keys["_Workgroup"]) == (set(kernel), set(kernel["workgroup"]))
    assert (keys["_Loop"], keys["_Argument"]) == (set(kernel["loops"][0]), set(kernel["arguments"][0]))
    assert keys["_Registers"] == set(kernel["registers"]["vgpr"])


def test_info_needs_a_kernel(source):
    with pytest.raises(isaform.Error, match="has no kernel"):
        isaform.info("s_endpgm")
    with pytest.raises(isaform.Error, match="no kernel `tile`") as caught:
        isaform.info(source, kernel="tile")
    assert "tile_product" in caught.value.help


def test_diff_shows_only_what_changed(source):
    assert not isaform.diff(source, isaform.assemble(source.replace(".Lstep", ".Lother")))
    diff = isaform.diff(source, source.replace(".Lstep:", ".Lstep:\nv_mov_b32 v12, 0\ns_nop 1"))
    (kernel,) = diff.functions
    assert diff and (kernel.added, kernel.removed) == (["v_mov_b32_e32 v12, 0", "s_nop 1"], [])
    assert kernel.changes["vgprs used"] == ("12", "13") and "+    s_nop 1\n" in str(diff)
    renamed = source.replace("tile_product", "other")
    assert not isaform.diff(source, renamed, kernel=("tile_product", "other"))
    with pytest.raises(isaform.Error, match="in the second"):
        isaform.diff(source, renamed, kernel="tile_product")


def test_liveness_finds_registers_for_a_patch(source):
    file, arch = isaform.CodeObject(isaform.assemble(source)), isaform.Arch("gfx942")
    instructions, liveness = file.kernels["tile_product"].instructions, file.liveness("tile_product")
    product = next(offset for offset, it in instructions.items() if "matrix" in it.classes)
    assert liveness.live(product) == [arch.v[it] for it in [0, *range(4, 12)]]
    assert liveness.free(product) == [arch.v[it] for it in [1, 2, 3, 12, 13, 14, 15]]
    assert liveness.free_register(product, count=4) == arch.v[12:15]
    assert liveness.free_register(product, "scc") is None
    assert len(liveness.pressure()) == len(instructions) and max(liveness.pressure("agpr")) == 8
    with pytest.raises(isaform.Error, match="no instruction starts at 2"):
        liveness.free(2)
    with pytest.raises(isaform.Error, match="register file"):
        liveness.free(0, "vgprs")


def test_findings_can_be_sorted_out():
    old = "s_mov_b32 m0, 0\nbuffer_load_dword v0, s[0:3], 0 offen lds\n"
    new = old + "ds_read_b32 v1, v0\nv_mov_b32 v2, v1"

    def rules(source, **options):
        return [(it.rule, it.severity) for it in isaform.check(source, "gfx942", **options)]

    assert rules(new) == [("m0_then_use", "warning"), ("missing_lgkmcnt", "error")]
    assert rules(new, allow=["m0_then_use"]) == rules(new, baseline=old) == [("missing_lgkmcnt", "error")]
    assert rules(new + " // isaform: allow(missing_lgkmcnt)") == [("m0_then_use", "warning")]
    with pytest.raises(isaform.Error, match="m0_then_use"):
        rules(new, allow=["m0_then_us"])
