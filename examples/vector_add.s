// c[i] = a[i] + b[i] for each i below count, in work-groups of 256.
//
//     isaform asm examples/vector_add.s -o vector_add.co

	.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
	.amdhsa_code_object_version 6

	.text
	.globl vector_add
	.p2align 8
	.type vector_add,@function
vector_add:
	s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1	// the replay mode that LLVM's kernels start in
	// Every kernel of this processor must go on with these three.
	s_mov_b64 s[64:65], 0
	v_nop
	global_prefetch_b8 v0, s[64:65] scope:SCOPE_SE

	// s[0:1] points at the arguments, ttmp9 is the group's number, and v0 the item's within it.
	s_load_b128 s[4:7], s[0:1], 0x0		// a, b
	s_load_b96 s[8:10], s[0:1], 0x10	// c, count
	v_lshl_or_b32 v0, ttmp9, 8, v0
	s_wait_kmcnt 0x0
	v_cmpx_gt_u32 s10, v0
	s_cbranch_execz .Ldone

	global_load_b32 v1, v0, s[4:5] scale_offset
	global_load_b32 v2, v0, s[6:7] scale_offset
	s_wait_loadcnt 0x0
	v_add_f32 v1, v1, v2
	global_store_b32 v0, v1, s[8:9] scale_offset
.Ldone:
	s_endpgm
	.size vector_add, .-vector_add

	// The processor fetches instructions past the last one. These are s_code_end.
	.p2alignl 7, 0xbf9f0000
	.fill 96, 4, 0xbf9f0000

	.section .rodata,"a",@progbits
	.p2align 6
	.amdhsa_kernel vector_add
		.amdhsa_kernarg_size 28
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_wavefront_size32 1
		.amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
		.amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
		.amdhsa_float_denorm_mode_32 3
	.end_amdhsa_kernel

	.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.target: amdgcn-amd-amdhsa--gfx1250
amdhsa.kernels:
  - .name: vector_add
    .symbol: vector_add.kd
    .args:
      - { .name: a, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: b, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: c, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: count, .offset: 24, .size: 4, .value_kind: by_value }
    .kernarg_segment_size: 28
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 256
    .reqd_workgroup_size: [256, 1, 1]
    .wavefront_size: 32
    .sgpr_count: 66
    .vgpr_count: 3
...
	.end_amdgpu_metadata
