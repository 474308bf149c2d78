source	.req	x1
.set STRIDE, 16
.set renamed, 0
.macro rename register
	.unreq	count
	count	.req	\register
	mov	count, #renamed
	.set	renamed, renamed + 1
.endm
