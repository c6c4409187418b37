// Descriptors and metadata, made by a macro.
	.amdhsa_code_object_version 4
	.macro kernel name, lds
	.text
	.globl \name
	.p2align 8
	.type \name,@function
\name:
	v_mov_b32 v40, s20
	s_endpgm
	.rodata
	.p2align 6
	.amdhsa_kernel \name
		.amdhsa_group_segment_fixed_size \lds * 4 // bytes
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_system_sgpr_workgroup_id_y wide
		.amdhsa_next_free_vgpr max(.amdgcn.next_free_vgpr, \name\().vgprs)
		.amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
		/* Known only further down. */
		.amdhsa_private_segment_fixed_size \name\().stack
	.end_amdhsa_kernel
	.set \name\().vgprs, 100
	.set \name\().stack, 16
	.endm

	.set wide, 1
	kernel one, 256
	kernel two, 0

	.amdhsa_kernel elsewhere
		.amdhsa_user_sgpr_count 32
		.amdhsa_next_free_vgpr 1024
		.amdhsa_next_free_sgpr 0
	.end_amdhsa_kernel

	.macro describe name, size
	.amdgpu_metadata
---
amdhsa.version: [ 1, 1 ]
custom.config:
  Tile: [128, 256]
  Transposed: true
amdhsa.kernels:
  - .name: \name # the first
    .symbol: \name\().kd
    .language: "OpenCL C"
    .language_version: [ 2, 0 ]
    .sgpr_count: 21 // a comment of assembly
    .vgpr_count: 100
    .kernarg_segment_size: \size
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 1024
    .private_segment_fixed_size: 16
    .wavefront_size: 32
    .max_flat_workgroup_size: 256
    .args:
    - { .name: x, .size: 8, .offset: 0, .value_kind: global_buffer,
        .address_space: global, .is_const: true }
    - {.name: n, .size: 4, .offset: 0x8, .value_kind: by_value, .value_type: i32}
...
	.end_amdgpu_metadata
	.endm
	describe one, 12
