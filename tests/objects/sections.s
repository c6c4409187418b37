// Every sort of section and symbol that a listing must give back.
	.text
	.globl entry
	.protected entry
	.type entry,@function
entry:
	s_get_pc_i64 s[0:1]
	s_add_co_u32 s0, s0, numbers@rel32@lo+12
	s_add_co_ci_u32 s1, s1, numbers@rel32@hi+20
	s_get_pc_i64 s[2:3]
	s_add_co_u32 s2, s2, imported@gotpcrel32@lo+4
	s_add_co_ci_u32 s3, s3, imported@gotpcrel32@hi+12
	s_mov_b32 s4, constant@abs32@lo
	s_cbranch_scc0 elsewhere
	.type inline,@object
inline:
	.long 0xbf800000, 2
	.size inline, 8
	s_endpgm
	.size entry, .-entry

	.section .text.other,"axG",@progbits,other,comdat
	.weak other
	.hidden other
	.p2align 4
other:
	s_nop 0
elsewhere:
	s_endpgm

	.section .rodata,"a",@progbits
	.p2align 3
	.quad 1
numbers:
	.long 1, 2, 3, elsewhere-.
	.zero 40
	.asciz "a \"quoted\" line; and // more\n"

	.section .data.rel.ro,"aw",@progbits
	.p2align 3
	.quad numbers+4, imported+8, zeros+16

	.section .init_array,"aw",@init_array
	.p2align 3
	.quad other

	.section .bss,"aw",@nobits
	.p2align 5
	.zero 8
zeros:
	.zero 100

	.section .comment,"MS",@progbits,1
	.asciz "made for a test"

	.globl imported
	.globl constant
	.hidden constant
	.set constant, 0x1234
	.comm common, 16, 8
