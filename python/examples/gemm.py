"""Generates a tiled matrix product for gfx942: C = A x B in row-major float32.

A group of TILE x TILE items computes one tile of C, an element each. Launch N / TILE by M / TILE groups, where M, N and
K are multiples of TILE and no matrix reaches 4 GiB.

usage: python gemm.py OUT.co
"""

import sys
from pathlib import Path

import isaform

FLOAT = 4


def generate(tile: int = 16) -> bytes:
    """The code object. `tile` is 4, 8, 16 or 32."""
    row_bytes = tile * FLOAT
    tile_bytes = tile * row_bytes
    k = isaform.KernelBuilder(
        "gemm",
        "gfx942",
        workgroup=(tile, tile, 1),
        group_segment_fixed_size=2 * tile_bytes,
        system_sgpr_workgroup_id_y=1,
        float_denorm_mode_32=3,
    )
    v, s = k.v, k.s
    arguments, group_x, group_y, item = s[0:1], s[2], s[3], v[0]
    a, b, c, n, depth, b_step = s[4:5], s[6:7], s[8:9], s[10], s[11], s[12]
    x, y, row, column, a_at, b_at, c_at, own_slot, a_row, b_column, total = (v[i] for i in range(1, 12))

    for name, register in ("a", a), ("b", b), ("c", c):
        k.s_load_dwordx2(register, arguments, k.buffer(name))
    for name, register in ("n", n), ("k", depth):
        k.s_load_dword(register, arguments, k.value(name))

    # The hardware packs an item's coordinates into one register, ten bits each.
    k.v_and_b32(x, 0x3FF, item)
    k.v_bfe_u32(y, item, 10, 10)
    k.v_mad_u32_u24(column, group_x, tile, x)
    k.v_mad_u32_u24(row, group_y, tile, y)
    for offset, major, width, minor in (a_at, row, depth, x), (b_at, y, n, column), (c_at, row, n, column):
        k.v_mul_lo_u32(offset, major, width)
        k.v_add_lshl_u32(offset, offset, minor, 2)
    k.v_mul_u32_u24(a_row, row_bytes, y)
    k.v_mul_u32_u24(b_column, FLOAT, x)
    k.v_add_u32(own_slot, a_row, b_column)
    k.s_mul_i32(b_step, n, row_bytes)
    k.v_mov_b32(total, 0)

    next_tile = k.place(k.label("next_tile"))
    # Each item brings one element of each matrix into shared memory.
    k.global_load_dword(v[12], a_at, a)
    k.global_load_dword(v[13], b_at, b)
    k.v_add_u32(a_at, row_bytes, a_at)
    k.v_add_u32(b_at, b_step, b_at)
    k.ds_write_b32(own_slot, v[12])
    k.ds_write_b32(own_slot, v[13], offset=tile_bytes)
    # The passes follow registers, not memory, so a barrier's wait is ours to write.
    k.s_waitcnt(lgkmcnt=0)
    k.s_barrier()
    for step in range(0, tile, 4):
        k.ds_read_b128(v[12:15], a_row, offset=step * FLOAT)
        for i in range(4):
            k.ds_read_b32(v[16 + i], b_column, offset=tile_bytes + (step + i) * row_bytes)
        for i in range(4):
            k.v_fmac_f32(total, v[12 + i], v[16 + i])
    k.s_barrier()
    k.s_sub_u32(depth, depth, tile)
    k.s_cmp_lg_u32(depth, 0)
    k.s_cbranch_scc1(next_tile)

    k.global_store_dword(c_at, total, c)
    k.s_endpgm()

    return isaform.assemble(isaform.run_passes(isaform.disassemble(k.build()), ["waits", "hazards"]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    code = generate()
    Path(sys.argv[1]).write_bytes(code)
    print(isaform.CodeObject(code).kernels["gemm"], "with", len(isaform.check(code)), "findings")
