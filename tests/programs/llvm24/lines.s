// A line table of DWARF 5, and frames for unwinding.
	.amdgcn_target "amdgpu11.00-amd-amdhsa-unknown-gfx1100"
	.file 0 "/work" "k.hip" md5 0x000102030405060708090a0b0c0d0e0f
	.file 1 "/usr/include" "hip.h" md5 0xffeeddccbbaa99887766554433221100
	.file 2 "/work" "other.h" md5 0x00000000000000000000000000000001
	.globl k
k:
	.cfi_startproc
	.loc 0 5 1
	s_nop 0
	.cfi_def_cfa_offset 8
	.loc 1 70 9
	v_mul_lo_u32 v0, v1, v2
	.loc_label .Lsecond
	.loc 2 2 2
	s_endpgm
	.cfi_endproc

	.section .debug_info, "", @progbits
	.long .Lsecond
	.quad k
