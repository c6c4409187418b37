// The encodings, functions and directives that LLVM 24 added.
	.amdgcn_target "amdgpu12.50-amd-amdhsa-unknown-gfx1250"
	.globl k
	.p2align 8
	.type k, @function
k:
	s_mov_b64 s[64:65], 0
	v_nop
	global_prefetch_b8 v0, s[64:65] scope:SCOPE_SE
	v_mul_lo_u32 v0, v1, v2
	v_rcp_f32_e64 v0, -v1
	v_cmp_eq_u32_e64 s0, v1, v2
	v_cmp_eq_u32_e64_dpp s0, v1, v2 row_shl:1
	v_cmpx_eq_u32_e64_dpp v1, v2 row_shl:1
	v_pk_add_f16 v0, v1, v2
	v_rcp_bf16_e64 v0.l, v1.l clamp
	v_s_exp_f16 s0, 1.0
	s_sendmsg_rtn_b32 s0, sendmsg(MSG_RTN_SAVE_WAVE_HAS_TDM)
	.fill 100, 4, 0xbf800000
	s_endpgm
.Lend:
	.size k, .Lend-k

	.globl helper
helper:
	s_set_pc_i64 s[30:31]

	.amdgpu_info k
	.amdgpu_flags 1
	.amdgpu_num_vgpr 3
	.amdgpu_num_sgpr 66
	.amdgpu_private_segment_size 16
	.amdgpu_call helper
	.amdgpu_use shared
	.amdgpu_indirect_call "vi"
	.end_amdgpu_info
	.amdgpu_info helper
	.amdgpu_typeid "vi"
	.end_amdgpu_info

	.rodata
	.p2align 6
	.amdhsa_kernel k
	.amdhsa_next_free_vgpr min(3, 40, late)
	.amdhsa_next_free_sgpr 66
	.amdhsa_inst_pref_size instprefsize(.Lend-k)
	.end_amdhsa_kernel
	.set late, 9
	.byte min(7, late), instprefsize(0), instprefsize(129), instprefsize(1<<20)
	.irp vgprs, 0, 24, 97, 256, 1024
	.byte occupancy(16, 16, 1024, 16, 800, 8, 0, 66, \vgprs), occupancy(8, 8, 512, 8, 800, 16, 16, late*11, \vgprs)
	.endr
