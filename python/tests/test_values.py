"""Processors, instructions, immediates and records."""

import pickle
import subprocess
import sys

import pytest

import isaform
from isaform import Arch

ARCH = Arch("gfx1250")


def test_an_instruction_tells_what_it_does():
    v = ARCH.v
    load = ARCH.parse("ds_load_b64 v[2:3], v0 offset:8")
    assert (load.mnemonic, load.operands, load.modifiers) == ("ds_load_b64", [v[2:3], v[0]], {"offset": 8})
    assert (load.reads[0], load.writes, load.counters, load.timing.latency) == (v[0], [v[2:3]], ["dscnt"], 52)
    assert "load" in load.classes and len(load) == len(bytes(load)) == 8
    assert repr(load.with_operand(1, v[9])) == "<Instruction gfx1250 (wave32): ds_load_b64 v[2:3], v9 offset:8>"
    assert ARCH.parse("v_fma_f32 v0, -|v1|, 1.0, 7").operands == [v[0], -abs(v[1]), 1.0, 7]
    with pytest.raises(isaform.Error) as caught:
        ARCH.parse("s_nop v0")
    assert (caught.value.line, caught.value.column) == (1, 7)


def test_values_compare_hash_and_pickle():
    def values():
        wide = Arch("gfx1100", mode="wave64")
        add = ARCH.parse("s_add_co_u32 s0, s1, 0x12345")
        return [
            *(ARCH, wide, Arch("gfx1100"), Arch("gfx1250", edition="llvm24")),
            *(add, add.timing, *add.writes, wide.parse("v_cmp_eq_u32 vcc, v0, v1")),
            *(ARCH.v[1], ARCH.v[1].h, ARCH.v[1:2], -ARCH.v[1], ARCH.off, ARCH.vcc_lo),
            ARCH.immediate("hwreg", "hwreg(HW_REG_WAVE_MODE, 25, 1)"),
            ARCH.record("kernel_descriptor", next_free_vgpr=8, next_free_sgpr=8),
        ]

    assert values() == values() == pickle.loads(pickle.dumps(values()))
    assert len({*values(), *values()}) == len(values())


def test_ranges_include_both_ends():
    v = ARCH.v
    assert (str(v[4:7]), v[4:7].count, v[4:4]) == ("v[4:7]", 4, v[4])
    assert v[4:7].overlaps(v[7]) and not v[4:7].overlaps(v[8]) and not v[4].overlaps(ARCH.s[4])
    for key, error in (-1, IndexError), (1 << 20, IndexError), (slice(7, 4), ValueError), (slice(4, None), TypeError):
        with pytest.raises(error):
            v[key]


def test_fields_have_names():
    old = Arch("gfx942")
    wait = old.immediate("s_waitcnt", vmcnt=0)
    assert (int(wait), str(wait)) == (0xF70, "vmcnt(0)")
    assert (dict(wait)["lgkmcnt"], wait.replace(lgkmcnt=1)["lgkmcnt"]) == (15, 1)
    assert wait == old.immediate("s_waitcnt", "vmcnt(0)") == old.immediate("s_waitcnt", 0xF70)
    with pytest.raises(isaform.Error, match="0 to 15"):
        wait.replace(lgkmcnt=16)
    descriptor = ARCH.record("kernel_descriptor", next_free_vgpr=40, next_free_sgpr=8, kernarg_size=24)
    assert (dict(descriptor)["next_free_vgpr"], bytes(descriptor)[8]) == (48, 24)
    with pytest.raises(isaform.Error, match="`kernarg_size`"):
        descriptor.replace(kernarg_siz=1)


def test_definitions_load_from_a_folder(root):
    riscv = Arch.load(root / "examples/riscv/rv32im")
    add = riscv.parse("add a0, a1, a2")
    assert bytes(add) == isaform.assemble("add a0, a1, a2", riscv, format="raw") == bytes.fromhex("3385c500")
    assert pickle.loads(pickle.dumps(add)) == add
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    assert subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(add)) == b"add a0, a1, a2\n"


def test_a_loaded_instruction_is_a_method_of_the_builder(tmp_path):
    (tmp_path / "arch.toml").write_text(
        'schema = 1\nextends = ["gfx1250"]\nprocessors.gfx1259.version = [12, 5, 9]\n'
        'instructions.sopp.s_relax = { op = 0x7f, signature = "none" }\n'
    )
    k = isaform.KernelBuilder("rest", Arch.load(tmp_path, "gfx1259"))
    k.s_relax()
    assert bytes(k.instructions[0]) == bytes.fromhex("0000ffbf")


def test_faulty_definitions_have_a_place(tmp_path):
    (tmp_path / "arch.toml").write_text("schema = 1\nnonsense = 2\n")
    with pytest.raises(isaform.Error) as caught:
        Arch.load(tmp_path)
    assert (caught.value.file, caught.value.line) == (str(tmp_path / "arch.toml"), 2)
