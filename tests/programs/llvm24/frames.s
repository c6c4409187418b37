// Every directive of call frames, and a line table of DWARF 4.
	.amdgcn_target "amdgpu9.42-amd-amdhsa-unknown-gfx942"
	.cfi_sections .debug_frame
	.file 1 "/work" "first.py"
	.file 2 "lib/second.py"

	.section .text.other, "ax", @progbits
	.cfi_startproc
	.cfi_return_column 17
	.cfi_signal_frame
	.loc 2 1 1 isa 2
	s_endpgm
	.cfi_endproc

	.text
	.globl f
f:
	.cfi_startproc
	.loc 1 10 0
	.cfi_llvm_def_aspace_cfa 64, 0, 6
	.cfi_escape 0x0f, 0x04, 0x30, 0x36, 0xe9, 0x02
	.cfi_undefined 16
	s_nop 0
	.loc 1 12 4 prologue_end
	.cfi_def_cfa s32, 8
	.cfi_def_cfa_register s33
	.cfi_offset v40, 256
	.cfi_offset s4, -8
	.cfi_rel_offset a3, 16
	.cfi_val_offset s70, 12
	.cfi_register s30, s34
	.cfi_same_value s35
	v_mov_b32 v0, 0x12345678
	.loc 2 900 7 is_stmt 0 discriminator 3
	.cfi_remember_state
	.cfi_def_cfa_offset 32
	.cfi_adjust_cfa_offset 4
	.cfi_llvm_register_pair 16, 62, 32, 63, 32
	.cfi_llvm_vector_registers 16, 2600, 0, 32, 2600, 1, 32
	.cfi_llvm_vector_offset 2601, 32, 17, 64, 256
	.cfi_llvm_vector_register_mask 2602, 3072, 32, 17, 64
	.fill 70, 4, 0xbf800000
	.loc 2 3 1
	.loc 1 0 0 is_stmt 1 basic_block
	.cfi_restore_state
	.cfi_restore s4
	.cfi_restore v40
	s_nop 1
	.loc 1 14 2 epilogue_begin
	s_setpc_b64 s[30:31]
	.cfi_endproc
