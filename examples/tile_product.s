// Adds up products of 16 × 16 tiles from LDS, for each of `rows` rows. It is an example to read,
// and no fast kernel.
//
//     isaform info examples/tile_product.s --html tile_product.html

	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

	.text
	.globl tile_product
	.p2align 8
	.type tile_product,@function
tile_product:
	s_load_dwordx4 s[4:7], s[0:1], 0x0	// in, out
	s_load_dwordx2 s[8:9], s[0:1], 0x10	// rows, steps
	v_lshlrev_b32 v0, 4, v0
	s_waitcnt lgkmcnt(0)
.Lrow:
	global_load_dwordx4 v[4:7], v0, s[4:5]
	.irp sum, 0, 1, 2, 3, 4, 5, 6, 7
	v_accvgpr_write_b32 a\sum, 0
	.endr
	s_mov_b32 s10, s9
	s_waitcnt vmcnt(0)
	ds_write_b128 v0, v[4:7]
	s_waitcnt lgkmcnt(0)
	s_barrier
.Lstep:
	ds_read_b128 v[4:7], v0
	ds_read_b128 v[8:11], v0 offset:4096
	s_sub_u32 s10, s10, 1
	s_cmp_lg_u32 s10, 0
	s_waitcnt lgkmcnt(0)
	v_mfma_f32_16x16x16_f16 a[0:3], v[4:5], v[8:9], a[0:3]
	v_mfma_f32_16x16x16_f16 a[4:7], v[6:7], v[10:11], a[4:7]
	s_cbranch_scc1 .Lstep

	s_nop 7
	global_store_dwordx4 v0, a[0:3], s[6:7]
	global_store_dwordx4 v0, a[4:7], s[6:7] offset:2048
	s_add_u32 s6, s6, 0x2000
	s_addc_u32 s7, s7, 0
	s_sub_u32 s8, s8, 1
	s_cmp_lg_u32 s8, 0
	s_barrier
	s_cbranch_scc1 .Lrow
	s_endpgm
	.size tile_product, .-tile_product

	.section .rodata,"a",@progbits
	.p2align 6
	.amdhsa_kernel tile_product
		.amdhsa_kernarg_size 24
		.amdhsa_group_segment_fixed_size 16384
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_next_free_vgpr 24
		.amdhsa_accum_offset 16
		.amdhsa_next_free_sgpr 11
	.end_amdhsa_kernel

	.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: tile_product
    .symbol: tile_product.kd
    .args:
      - { .name: in, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: out, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: rows, .offset: 16, .size: 4, .value_kind: by_value }
      - { .name: steps, .offset: 20, .size: 4, .value_kind: by_value }
    .kernarg_segment_size: 24
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 16384
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 256
    .reqd_workgroup_size: [256, 1, 1]
    .wavefront_size: 64
    .sgpr_count: 17
    .vgpr_count: 24
...
	.end_amdgpu_metadata
