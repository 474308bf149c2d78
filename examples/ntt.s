// void ntt_layers(int32_t a[256], const int32_t roots[16])
//
// The first three layers of ML-DSA's number-theoretic transform, merged, in place and modulo Q.
// `roots` holds the seven twiddle factors, each followed by round(factor * 2^31 / Q), and then Q.

	.equ	STRIDE, 256 / 8 * 4		// bytes between the eight rows

	a	.req	x0
	roots	.req	x1
	count	.req	x2
	row0	.req	v16
	row1	.req	v17
	row2	.req	v18
	row3	.req	v19
	row4	.req	v20
	row5	.req	v21
	row6	.req	v22
	row7	.req	v23
	product	.req	v24
	quotient .req	v25

// product = x * factor mod Q, by Barrett's method
.macro	multiply x, factors, lane
	sqrdmulh quotient.4s, \x\().4s, \factors\().s[\lane + 1]
	mul	product.4s, \x\().4s, \factors\().s[\lane]
	mls	product.4s, quotient.4s, v3.s[2]
.endm

.macro	butterfly low, high, factors, lane
	multiply \high, \factors, \lane
	sub	\high\().4s, \low\().4s, product.4s
	add	\low\().4s, \low\().4s, product.4s
.endm

// Loads or stores four columns of every row.
.macro	rows access
	.irp	number, 16, 17, 18, 19, 20, 21, 22, 23
	\access	q\number, [a, #(\number - 16) * STRIDE]
	.endr
.endm

	.text
	.globl	ntt_layers
	.type	ntt_layers, %function
ntt_layers:
	ld1	{v0.4s - v3.4s}, [roots]
	mov	count, #STRIDE / 16
1:
	rows	ldr

	butterfly row0, row4, v0, 0
	butterfly row1, row5, v0, 0
	butterfly row2, row6, v0, 0
	butterfly row3, row7, v0, 0

	butterfly row0, row2, v0, 2
	butterfly row1, row3, v0, 2
	butterfly row4, row6, v1, 0
	butterfly row5, row7, v1, 0

	butterfly row0, row1, v1, 2
	butterfly row2, row3, v2, 0
	butterfly row4, row5, v2, 2
	butterfly row6, row7, v3, 0

	rows	str
	add	a, a, #16
	subs	count, count, #1
	b.ne	1b
	ret
	.size	ntt_layers, . - ntt_layers
