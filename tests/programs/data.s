// Data, filling and alignment.
	.text
	.long 0xbf800000, 0x7e000280
	s_endpgm
	.p2alignl 6, 3214868480
	.fill 3, 4, 3214868480
	.long 1
	.p2align 4
	s_nop 1
	.balign 16, 0xff
	s_nop 2
	.align 32
	s_nop 3
	.p2align 4, 0
	s_nop 4
	.p2align 6,, 8
	s_nop 5

	.rodata
start:
	.byte 1, -1, 255, 'a', '\n', 0b101, 010, 0X1F
	.short 0x1234, -2
	.2byte 7
	.long -1, 4294967295, end - start, . - start
	.int 1
	.4byte 2
	.quad 0x123456789abcdef0, -1, 18446744073709551615
	.8byte later
	.octa 0x0123456789abcdef0123456789abcdef
	.ascii "one", "two"
	.asciz "tab\t quote\" slash\\ octal\101\0 hex\x41 ; // /* kept */"
	.string "größe"
	.float 1.5, -0.1, 1e-3, 3
	.double 2.5, -1e300
	.zero 3
	.zero 2, 7
	.space 3, 0xee
	.skip 1
	.fill 2
	.fill 2, 2, 0x1234
	.fill 1, 8, 0x11223344
	.fill 0, 4, 1
	.uleb128 0, 127, 128, 624485
	.sleb128 -1, 63, 64, -123456
	.p2align 1
	.p2alignw 4, 0xabcd
	.org . + 3, 9
	. = . + 1
end:
	.set later, 0x1122334455
