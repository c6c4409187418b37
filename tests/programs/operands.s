# Operands, punctuation and comments, as generators write them for gfx1250.
/* Eine Zeile über
   zwei Zeilen: 注释 */
	.set base, 8
	.set acc, 516
	.set stride, 64
	.set half, 0.5
	v_add_f64 v[base+2:base+3], v[base:base+1], s[base*2:base*2+1] ; a comment
	s_mov_b32 s[4], s[ base ] // another
	v_mov_b32 v[(base+1)*2], /* between */ v[base>>1]
	s_mov_b64 [s0, s1], exec
	s_set_vgpr_msb 0x80
	v_mov_b32 v[acc-512], 0
	s_set_vgpr_msb 0x8000
	v_add_f32 v0 v1 v2
	v_fma_f32 v0 v1 -v2 |v3|
	v_mad_u32_u24 v0 v[base] stride v1
	s_load_b64 s[0:1] s[2:3] 0x10
	s_load_b32 s0, s[2:3], stride*2
	s_load_b32 s0, s[2:3], s4 offset:stride
	ds_load_b32 v0, v1 offset:0
	ds_load_b32 v0, v1, offset:stride*4+8
	ds_load_b32 v0, v1 offset: (stride + 1) * 4
	ds_load_2addr_b32 v[0:1], v2 offset0:base, offset1:base+1
	buffer_load_b32 v0, v1, s[4:7], null offen offset:0
	buffer_load_b32 v0, v1, s[4:7], s8, offen, offset:stride
	global_load_b32 v0, v[2:3], off offset:-stride
	V_ADD_F32 v0, v1, v2
	v_Mov_B32_e32 v0, v1
	v_add_f32_e64 v0, abs(v1), neg(v2) clamp
	v_add_f32 v0, -abs(v1), v2 mul:2
	v_mul_f32 v0, 0.5, v1
	v_mul_f32 v0, -4.0, v1
	v_mul_f32 v0, 1.4426950408889634, v1
	v_mul_f32 v0, 1e-3, v1
	v_mov_b32 v0, -stride
	v_mov_b32 v0, ~stride
	v_mov_b32 v0, stride > 1
	v_mov_b32 v0, 'a'
	v_and_b32 v0, (1 << 5) - 1, v1
	v_add_f16 v1.l, v1.h, v2.l
	v_mov_b32_dpp v0, v1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
	v_add_f32 v0, v1, v2 row_shr:base/2
	v_mov_b32 v0, v1 dpp8:[7,6,5,4,3,2,1,0]
	v_dual_mov_b32 v0, v1 :: v_dual_add_f32 v[base+1], v2, v3
	v_pk_add_f16 v0, v1, v2 op_sel:[1,0] op_sel_hi:[0,base/8]
	s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)
	s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
	s_getreg_b32 s0, hwreg(HW_REG_WAVE_MODE, base, 2)
	s_setreg_imm32_b32 hwreg(26,0,2), 2
	s_wait_alu depctr_va_vdst(0) depctr_vm_vsrc(base/4)
	s_wait_alu depctr_va_vdst(0), depctr_sa_sdst(0)
	s_wait_alu depctr_va_vdst(1) & depctr_sa_sdst(0)
	s_wait_alu 0xfffe
	s_wait_dscnt base-1
	ds_swizzle_b32 v0, v1 offset:swizzle(SWAP, base*2)
	ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM, "01pip")
	s_add_u32 s0, s0, 1
	s_addc_u32 s1, s1, 0
	s_ff1_i32_b32 s0, s1
	s_andn2_b32 s0, s1, s2
	s_load_dwordx2 s[0:1], s[2:3], 0
	ds_read_b128 v[0:3], v4
	s_getpc_b64 s[0:1]
	v_max_f32 v0, v1, v2
	s_version UC_VERSION_GFX12 | UC_VERSION_W32_BIT
	s_endpgm
