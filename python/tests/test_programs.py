"""Whole files, with their errors and warnings."""

import array
import mmap
import pickle
import random
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import pytest

import isaform

RACE = "ds_load_b32 v1, v0\nv_mov_b32 v2, v1\ns_endpgm\n"


def command(*arguments, **options):
    return subprocess.run([Path(sys.executable).with_name("isaform"), *arguments], capture_output=True, **options)


def test_a_kernel_is_listed_changed_and_assembled_again(vector_add):
    code = isaform.assemble(vector_add)
    listing = isaform.disassemble(code)
    assert isaform.assemble(listing) == code
    changed = isaform.CodeObject(isaform.assemble(listing.replace("v_add_f32", "v_mul_f32")))
    assert "v_mul_f32_e32 v1, v1, v2" in map(str, changed.kernels["vector_add"].instructions.values())


def test_the_command_is_installed_and_agrees(vector_add, tmp_path):
    assert command("asm", vector_add, "-o", tmp_path / "out.co").returncode == 0
    assert (tmp_path / "out.co").read_bytes() == isaform.assemble(vector_add)
    assert command("disasm", tmp_path / "out.co").stdout.decode() == isaform.disassemble(tmp_path / "out.co")
    assert command("--version").stdout.decode().split() == ["isaform", isaform.__version__]
    assert [command("encode", input=b"nonsense").returncode, command("nonsense").returncode] == [1, 2]


def test_any_buffer_or_path_is_input(vector_add, tmp_path):
    code = isaform.assemble(vector_add)
    path = tmp_path / "kernel é.co"
    path.write_bytes(code)
    spaced = memoryview(bytes(byte for byte in code for _ in range(2)))[::2]
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        for data in bytearray(code), array.array("I", code), spaced, mapped, path, str(path):
            assert isaform.disassemble(data) == isaform.disassemble(code)
    for encoding in "utf-8", "utf-8-sig", "utf-16":
        assert isaform.assemble(vector_add.read_text().replace("\n", "\r\n").encode(encoding)) == code
    with pytest.raises(FileNotFoundError, match="missing.co"):
        isaform.disassemble(tmp_path / "missing.co")
    with pytest.raises(TypeError, match="a buffer or a path, not int"):
        isaform.assemble(5)


def test_options_reach_the_assembler(tmp_path):
    (tmp_path / "part.s").write_text("s_nop COUNT\n")
    code = isaform.assemble('.include "part.s"', "gfx942", format="raw", include=[tmp_path], defines={"COUNT": 3})
    assert code == bytes.fromhex("030080bf")
    assert isaform.disassemble(code, "gfx942", raw=True) == "\ts_nop 3\n"
    assert isaform.CodeObject(isaform.assemble("s_endpgm", "gfx942:xnack-")).target.endswith("gfx942:xnack-")
    wide = "v_cmp_eq_u32 vcc, v0, v1"
    assert isaform.assemble(wide, isaform.Arch("gfx1100", mode="wave64"), format="raw")
    with pytest.raises(isaform.Error):
        isaform.assemble(wide, "gfx1100", format="raw")
    with pytest.raises(isaform.Error, match="for gfx942, not gfx950"):
        isaform.disassemble(isaform.assemble("s_endpgm", "gfx942"), "gfx950")


def test_errors_have_their_places(tmp_path):
    path = tmp_path / "bad.s"
    path.write_text("s_nop 0\n  v_ad_f32 v0, v1, v2\ns_nop v0\n")
    with pytest.raises(isaform.Error) as caught:
        isaform.assemble(path)
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert (error.file, error.line, error.column) == (str(path), 2, 3)
        assert "v_ad_f32" in error.message and "v_add_f32" in error.help
        assert [other.line for other in error.others] == [3]
        assert "bad.s:2:3" in str(error) and "bad.s:3:7" in str(error)


def test_warnings_go_through_the_module():
    source = '\n.warning "careful"\ns_endpgm'
    with pytest.warns(isaform.InputWarning, match="careful") as caught:
        isaform.assemble(source)
    assert (caught[0].message.line, caught[0].filename) == (2, __file__)
    with warnings.catch_warnings(action="error"), pytest.raises(isaform.InputWarning):
        isaform.assemble(source)


def test_check_finds_what_the_passes_mend():
    (finding,) = isaform.check(RACE)
    assert (finding.line, finding.hazard, finding.earlier.mnemonic) == (2, None, "ds_load_b32")
    assert [str(it) for it in finding.mend] == ["s_wait_dscnt 0x0"]
    assert [it.offset for it in isaform.check(isaform.assemble(RACE))] == [8]
    assert isaform.check(isaform.run_passes(RACE, ["all"])) == []
    assert "s_wait_dscnt" in isaform.run_passes('v1 = "st.ds_load_b32"(v0)\nv2 = "st.v_mov_b32"(v1)', ["waits"])
    with pytest.raises(isaform.Error, match="`waits`"):
        isaform.run_passes(RACE, ["wait"])


def test_objects_are_linked():
    caller = isaform.assemble("s_add_co_u32 s0, s0, callee@rel32@lo", format="relocatable")
    callee = isaform.assemble(".globl callee\n.protected callee\ncallee: s_endpgm", format="relocatable")
    assert "callee:" in isaform.disassemble(isaform.link([caller, callee], no_undefined=True))
    with pytest.raises(isaform.Error, match="callee"):
        isaform.link([caller], no_undefined=True)


def test_bundles_are_taken_apart(tmp_path):
    objects = {arch: isaform.assemble("s_endpgm", arch) for arch in ("gfx942", "gfx1100")}
    for arch, code in objects.items():
        (tmp_path / arch).write_bytes(code)
    bundle = command("link", "--bundle", "--compress", *objects, cwd=tmp_path, check=True).stdout
    assert dict(isaform.unbundle(bundle)) == objects
    assert isaform.unbundle(bundle, isaform.Arch("gfx942")) == [("gfx942", objects["gfx942"])]
    assert isaform.disassemble(bundle, "gfx1100") == isaform.disassemble(objects["gfx1100"])
    with pytest.raises(isaform.Error, match="2 code objects"):
        isaform.disassemble(bundle)


def test_a_code_object_is_read_and_patched(vector_add):
    file = isaform.CodeObject(isaform.assemble(vector_add))
    kernel = file.kernels["vector_add"]
    assert file.metadata["amdhsa.kernels"] == [kernel.metadata]
    assert kernel.metadata[".args"][3] == {".name": "count", ".offset": 24, ".size": 4, ".value_kind": "by_value"}
    offset = next(offset for offset, it in kernel.instructions.items() if it.mnemonic == "v_add_f32")
    product = kernel.arch.parse("v_mul_f32 v1, v1, v2")
    file.patch("vector_add", offset, product)
    file.set_descriptor("vector_add", kernel.descriptor.replace(float_denorm_mode_32=0))
    edited = vector_add.read_text().replace("v_add_f32", "v_mul_f32").replace("mode_32 3", "mode_32 0")
    assert bytes(file) == isaform.assemble(edited)
    for offset in 4, 1 << 40:
        with pytest.raises(isaform.Error, match="no instruction"):
            file.patch("vector_add", offset, product)


@pytest.mark.filterwarnings("ignore::isaform.InputWarning")
def test_damaged_files_give_errors(vector_add):
    chance, code, refused = random.Random(1), isaform.assemble(vector_add), 0
    for _ in range(200):
        damaged = bytearray(code)
        for _ in range(8):
            damaged[chance.randrange(len(code))] = chance.randrange(256)
        for read in isaform.disassemble, isaform.check, isaform.unbundle, lambda it: isaform.CodeObject(it).kernels:
            try:
                read(damaged)
            except isaform.Error:
                refused += 1
    assert 200 < refused < 800


def test_other_threads_run_during_a_long_call():
    # With switching all but off, this thread gets a turn before the end only if the call gives up the lock.
    done = []
    thread = threading.Thread(target=lambda: done.append(isaform.assemble(".rept 200000\ns_nop 0\n.endr")))
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        assert not done
    finally:
        sys.setswitchinterval(usual)
        thread.join()
    assert done
