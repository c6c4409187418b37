"""The builder, against what LLVM and the assembler make of the same code as text."""

import warnings

import pytest

import isaform
from isaform import Arch, CodeObject, KernelBuilder


def kernel_of(k):
    (kernel,) = CodeObject(k.build()).kernels.values()
    return kernel


@pytest.mark.parametrize("name", ["gfx900", "gfx942", "gfx1010", "gfx1100", "gfx1201", "gfx1250"])
def test_values_give_the_bytes_that_llvm_recorded(root, name):
    arch = Arch(name)
    k = KernelBuilder("all", arch)
    expected = []
    for line in (root / f"tests/golden/{name}.tsv").read_text().splitlines():
        code, text = line.split("\t")[:2]
        if code == "include":
            continue
        model = arch.parse(text)
        if model.partner is None:
            getattr(k, text.split()[0])(*model.operands, **model.modifiers)
            expected.append((text, code))
    assert [(text, bytes(it).hex()) for (text, _), it in zip(expected, k.instructions, strict=True)] == expected
    assert len(expected) > 100


def test_calls_read_like_assembly():
    k = KernelBuilder("calls", "gfx1250")
    v, s = k.v, k.s
    k.v_add_f32(v[0], 1.0, -v[1])
    k.v_add_f32_e64(v[0], abs(v[1]), s[2], clamp=True, mul=2)
    k.v_add_f16(v[0].h, v[1].l, v[2].h, clamp=False)
    k.v_pk_add_f16(v[0], v[1], v[2], op_sel=[1, 0])
    k.ds_load_b128(v[4:7], v[0], offset=16)
    k.ds_swizzle_b32(v[0], v[1], offset="swizzle(SWAP,8)")
    k.global_load_b32(v[1], v[2:3], k.off, scope="SCOPE_SYS")
    k.s_mov_b32(k.exec_lo, 0xFFFFFFFF)
    k.s_wait_alu(va_vdst=0)
    k.s_setreg_b32(k.arch.immediate("hwreg", "hwreg(HW_REG_WAVE_MODE)"), s[0])
    k.pair((k.v_dual_mov_b32, v[0], v[1]), (k.v_dual_add_f32, v[3], v[6], v[7]))
    k.append(k.arch.parse("s_endpgm"))
    text = """v_add_f32 v0, 1.0, -v1
        v_add_f32_e64 v0, |v1|, s2 clamp mul:2
        v_add_f16 v0.h, v1.l, v2.h
        v_pk_add_f16 v0, v1, v2 op_sel:[1,0]
        ds_load_b128 v[4:7], v0 offset:16
        ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,8)
        global_load_b32 v1, v[2:3], off scope:SCOPE_SYS
        s_mov_b32 exec_lo, -1
        s_wait_alu depctr_va_vdst(0)
        s_setreg_b32 hwreg(HW_REG_WAVE_MODE), s0
        v_dual_mov_b32 v0, v1 :: v_dual_add_f32 v3, v6, v7
        s_endpgm"""
    assert k.instructions == [k.arch.parse(line) for line in text.splitlines()]
    assert "v_add_f32" in dir(k)


@pytest.mark.parametrize("arch", ["gfx942", "gfx1010"])
@pytest.mark.parametrize("gap", [0, 63, 64])
def test_labels_are_the_assemblers(arch, gap):
    k = KernelBuilder("loop", arch)
    top, end = k.place(k.label("top")), k.label("end")
    k.s_cbranch_scc0(end)
    for _ in range(gap):
        k.s_nop(0)
    k.place(end)
    k.s_branch(top)
    source = f"top: s_cbranch_scc0 end\n.rept {gap}\ns_nop 0\n.endr\nend: s_branch top"
    assert kernel_of(k).code == isaform.assemble(source, arch, format="raw")


def test_descriptor_and_metadata_follow():
    k = KernelBuilder("scale", "gfx942:xnack-", workgroup=(64, 2, 1), group_segment_fixed_size=512)
    assert [k.value("flag", 1), k.buffer("data"), k.value("n"), k.value("seed", 8)] == [0, 8, 16, 24]
    k.v_accvgpr_write_b32(k.a[9], k.v[5])
    k.s_mov_b32(k.s[20], 0)
    kernel = kernel_of(k)
    source = """scale:
        .rodata
        .amdhsa_kernel scale
        .amdhsa_next_free_vgpr 18
        .amdhsa_accum_offset 8
        .amdhsa_next_free_sgpr 21
        .amdhsa_kernarg_size 32
        .amdhsa_user_sgpr_kernarg_segment_ptr 1
        .amdhsa_system_vgpr_workitem_id 1
        .amdhsa_group_segment_fixed_size 512
        .end_amdhsa_kernel"""
    (model,) = CodeObject(isaform.assemble(source, "gfx942:xnack-")).kernels.values()
    here = {"kernel_code_entry_byte_offset": 0}
    assert kernel.descriptor.replace(**here) == model.descriptor.replace(**here)
    metadata = kernel.metadata
    assert [metadata[f".{file}_count"] for file in ("vgpr", "agpr", "sgpr")] == [18, 10, 27]
    assert (metadata[".max_flat_workgroup_size"], metadata[".reqd_workgroup_size"]) == (128, [64, 2, 1])
    assert [it[".value_kind"] for it in metadata[".args"]] == ["by_value", "global_buffer", "by_value", "by_value"]


def test_high_registers_count():
    k = KernelBuilder("high", "gfx1250")
    k.s_set_vgpr_msb(0x40)
    k.v_mov_b32(k.v[3], 0)
    assert kernel_of(k).metadata[".vgpr_count"] == 260


@pytest.mark.parametrize("arch", [*Arch.built_in(), Arch("gfx1100", mode="wave64")], ids=repr)
def test_the_assembler_finds_no_fault_in_a_kernel(arch):
    k = KernelBuilder("plain", arch)
    k.buffer("data")
    k.v_mov_b32(k.v[40], k.s[30])
    k.s_endpgm()
    code = k.build()
    with warnings.catch_warnings(action="error"):
        again = CodeObject(isaform.assemble(isaform.disassemble(code)))
    kernel = kernel_of(k)
    assert (again.kernels["plain"].code, again.kernels["plain"].metadata) == (kernel.code, kernel.metadata)
    assert kernel.arch == arch
    assert CodeObject(isaform.link([k.build(relocatable=True)])).kernels["plain"].code == kernel.code


def test_mistakes_are_refused_and_leave_nothing():
    k, other = KernelBuilder("wrong", "gfx1250"), KernelBuilder("other", "gfx942")
    v, label = k.v, k.place(k.label("here"))
    for mistake, error, text in [
        (lambda: k.v_ad_f32, AttributeError, "`v_add_f32`"),
        (lambda: k.v_mov_b32(v[0]), isaform.Error, "operand"),
        (lambda: k.v_mov_b32(*[v[0]] * 99), isaform.Error, "operand"),
        (lambda: k.v_mov_b32(v[0], "v1"), TypeError, "not str"),
        (lambda: k.v_mov_b32(v[0], 1 << 64), OverflowError, "too"),
        (lambda: k.v_mov_b32(v[0], other.a[0]), isaform.Error, "a0"),
        (lambda: k.ds_load_b32(v[0], v[1], ofset=4), isaform.Error, "`offset`"),
        (lambda: k.ds_load_b32(v[0], v[1], offset=1 << 16), isaform.Error, "offset"),
        (lambda: k.v_mov_b32(v[0], v[1], form="vop9"), isaform.Error, "no form `vop9`"),
        (lambda: k.s_mov_b32(k.s[0], label), isaform.Error, "only a branch"),
        (lambda: k.s_branch(other.label("there")), isaform.Error, "another kernel"),
        (lambda: k.place(label), isaform.Error, "twice"),
        (lambda: k.append(other.arch.parse("s_endpgm")), isaform.Error, "gfx942"),
        (lambda: k.value("empty", 0), isaform.Error, "no size"),
        (lambda: KernelBuilder("k", "gfx942", kernarg_siz=1), isaform.Error, "`kernarg_size`"),
        (lambda: KernelBuilder("k", "gfx942", workgroup=(1 << 31, 2, 1)), isaform.Error, "1024"),
        (lambda: KernelBuilder("k", "gfx942", accum_offset=-1).build(), isaform.Error, "accum_offset"),
    ]:
        with pytest.raises(error, match=text):
            mistake()
    assert k.instructions == []
    k.s_branch(k.label("nowhere"))
    with pytest.raises(isaform.Error, match="`nowhere` is never placed"):
        k.build()
