.ifndef COMMON_INC
.set COMMON_INC, 1
.macro .clear first:req, count=2
	.set .index, 0
	.rept \count
		v_mov_b32 v[\first + .index], 0
		.index = .index + 1
	.endr
.endm
.endif
