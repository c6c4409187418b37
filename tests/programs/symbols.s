// Assignments, labels and expressions.
	.set n, 1
	s_mov_b32 s0, n
	n = n + 1
	s_mov_b32 s0, n
	.set n, n * 100
	s_mov_b32 s0, n
	.equ m, 7
	.equiv once, 8
	.SET upper, m + once
	s_mov_b32 s0, upper
	.set .dotted, 9
	.other = .dotted + 1
	s_mov_b32 s0, .other
	.set with$dollar, 3
	s_mov_b32 s0, with$dollar

	// Setting a symbol to a name that has no value retires it.
	.set temporary, 12
	v_mov_b32 v[temporary], 0
	.set temporary, UNDEF
	.set temporary, 13
	v_mov_b32 v[temporary], 0
	.set temporary, UNDEF

	.macro long_name a
	.set \a\a\a\a\a\a\a\a\a\a, 445
	s_mov_b32 s0, \a\a\a\a\a\a\a\a\a\a
	.endm
	long_name a_name_of_fifty_characters_that_is_said_ten_times_

	// A register's name beats a symbol's.
	.set s5, 77
	s_mov_b32 s0, s5

1:	s_cbranch_scc0 1f
	s_branch 1b
1:	s_cbranch_scc1 1b
	s_branch 10f
10: .Llocal: plain:
	s_branch .Llocal
	s_branch plain
	s_branch .Lahead
	s_branch .
	s_branch 3
	s_call_i64 s[0:1], .Lahead

	// A label as an operand counts from the literal.
	s_get_pc_i64 s[0:1]
	s_add_co_i32 s2, .Lahead, 4
	s_add_co_i32 s2, plain, 4
	s_add_co_u32 s0, s0, .Lahead - .
	s_add_co_u32 s0, s0, (.Lahead - plain) & 0xffffffff
	s_add_co_ci_u32 s1, s1, (plain - .Lahead) >> 32
	s_mov_b32 s0, plain - 1b
	v_mov_b32 v0, .Lahead + 8
	s_add_nc_u64 s[0:1], s[0:1], .Lahead - plain
	s_add_nc_u64 s[0:1], s[0:1], table@rel64+4
	s_add_nc_u64 s[0:1], s[0:1], external@gotpcrel+4
	s_mov_b64 s[0:1], external@abs64
	s_add_co_u32 s0, s0, table@rel32@lo+4
	s_add_co_ci_u32 s1, s1, table@rel32@hi+12
	s_add_co_u32 s0, s0, external@gotpcrel32@lo+4
	s_add_co_ci_u32 s1, s1, external@gotpcrel32@hi+12
	s_mov_b32 s0, external@abs32@lo
	v_mov_b32 v0, table@abs32@hi
	s_mov_b32 s0, external
.Lahead:
	s_endpgm

	.rodata
	.long 0
table:
	.quad 1+2<<3, 1|2+1, 2>1, 2&&1, -8>>60, 010, 0b101
	.quad 1<2, 2<=2, 3>=4, 1==1, 1!=1, 1<>2, 0||3, !0, !5, ~5, -(-3), +4
	.quad 7/2, -7/2, 7%3, -7%3, 6^3, 6&3, 6!3, 1<<63, (1+2)*3, 1-2-3, 2*3%4
	.quad 1==1&&2==2||0, 1+1==2, 'a'+1, 1.0, 10UL, 0x10LL, 7U
	.quad max(1, 5, 3), or(1, 2, 8), max(later, 2), or(later, 1)
	.quad alignto(13, 8), totalnumvgprs(0, 9), extrasgprs(1, 0, 0)
	.quad .Lahead - plain, (.Lahead - plain) / 4, derived
	.long plain - ., table - .
	.quad .amdgcn.gfx_generation_number, .amdgcn.gfx_generation_minor
	.quad .amdgcn.gfx_generation_stepping, .amdgcn.next_free_vgpr, .amdgcn.next_free_sgpr
	.set derived, later * 2
	.set later, 6
