// Sections, symbols and the target.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx1250"
	.amdhsa_code_object_version 5
	.file "layout.s"
	.text
	.p2align 8
	.globl first
	.protected first
	.type first,@function
first:	s_nop 1
	s_endpgm
.Lfirst_end:
	.size first, .Lfirst_end-first

	.global second, third
	.hidden second
	.internal third
	.type second, @function
	.type third, STT_FUNC
	.p2align 5
second: third:
	s_endpgm
	.size second, . - second
	.weak maybe, absent
maybe:	s_nop 2
	.globl alias
	.set alias, second
	.globl "a name, quoted"
"a name, quoted":
	s_nop 3

	.section .text.inline,"axG",@progbits,inline,comdat
	.weak inline
inline:	s_endpgm
	.section .text.apart,#alloc,#execinstr
	s_nop 4
	.section .rodata,#alloc
	.p2align 6
	.byte 1
	.rodata
	.byte 2
	.pushsection .data.own,"aw",@progbits
	.long 3
	.popsection
	.byte 4
	.data
	.globl pointer
	.type pointer,%object
	.p2align 3
pointer:
	.quad first, absent, zeros + 4
	.size pointer, 24
	.previous
	.byte 5
	.section .rodata.str1.1,"aMS",@progbits,1
	.asciz "merged"
	.section ".note.GNU-stack","",@progbits
	.section .bss,"aw",@nobits
	.p2align 4
	.globl zeros
zeros:	.zero 64
	.comm shared, 32, 4
	.local own
	.comm own, 8, 3
	.globl tile
	.amdgpu_lds tile, 256, 16
	.ident "a test"
	.addrsig
	.addrsig_sym first
