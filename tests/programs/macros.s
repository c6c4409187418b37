// Macros, repetitions, includes and conditionals. Needs `-I include --defsym GIVEN=3`.
	.include "common.inc"
	.include "common.inc"
	.clear 4
	.clear 8, GIVEN
	.clear count=1, first=20

	.macro apply op, dst, rest:vararg
		\op \dst, \rest
	.endm
	apply v_add_f32, v0, v1, v2
	apply v_fma_f32 v0 v1, -v2, |v3| clamp
	apply global_load_b32, v0, v[2:3], off offset:16

	.macro spin n
.Lspin\@:
		s_sub_co_u32 s\n, s\n, 1
		s_cbranch_scc0 .Lspin\@
	.endm
	spin 1
	spin 2

	.macro sized bits, reg
		ds_load_b\bits\() \reg, v0
		s_mov_b32 s0, 0x\bits\()0
	.endm
	sized 32, v1
	sized 64 v[2:3]

	.macro blanks a b c=5
		.long \a, \b, \c
	.endm
	blanks 1 2 3
	blanks 1 + 2, (3 + 4) * 2
	blanks 1 -2 3
	blanks "1 + 1" 2
	blanks 1,2,
	blanks 1, /* between */ 2 // after

	.macro countdown n
		.if \n
			s_nop \n
			countdown (\n-1)
		.endif
	.endm
	countdown 4

	.macro define name, value
		.macro \name extra
			s_movk_i32 s0, \value + \extra
		.endm
	.endm
	define made, 10
	made 1
	.purgem made
	define made, 20
	made 2

	.macro early n
		s_nop 1
		.if \n > 1
			.exitm
		.endif
		s_nop 2
	.endm
	early 1
	early 2

	// A macro may have the name of an instruction that it replaces.
	.macro s_barrier
		s_barrier_signal -1
		s_barrier_wait -1
	.endm
	s_barrier

	.altmacro
	.macro numbered n, text
label_\n:	s_nop \n
		.long text
	.endm
	.set i, 0
	.rept 3
		numbered %i+1, <1, 2>
		.set i, i + 1
	.endr
	.noaltmacro
	s_branch label_2

	.irp reg, v1, v2, s3
		v_mov_b32 v0, \reg
	.endr
	.irp outer, 1, 2
		.irpc inner, 345
			s_movk_i32 s\outer, \outer\inner
		.endr
	.endr
	.rept 0
		not read
	.endr
	.rept 2
		.rept GIVEN
			s_nop 7
		.endr
	.endr

	.if .amdgcn.gfx_generation_number == 9
		.error "not this"
	.elseif .amdgcn.gfx_generation_number == 12 && .amdgcn.gfx_generation_minor >= 5
		.if 0
			.if undefined
			.else
			.endif
		.else
			s_nop 8
		.endif
	.else
		.err
	.endif
	.macro when test, operands:vararg
		\test \operands
			.long 1
		.else
			.long 0
		.endif
	.endm
	.ifdef GIVEN
		.long 2
	.endif
	.ifndef MISSING
		.long 3
	.endif
	when .ifeq, 0
	when .ifne, 0
	when .iflt, -1
	when .ifle, 1
	when .ifgt, 1
	when .ifge, -1
	when .ifb
	when .ifnb, x
	when .ifc, a, a
	when .ifnc, a, b
	when .ifeqs, "a", "b"
	when .ifnes, "a", "b"
	.end
	nothing after the end is read
