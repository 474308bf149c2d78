// fuzz: target=cortex-a55 seed=22426 effort=quick engine=auto
// The element operand reaches only v0 to v15, so it must not read v16 in place of its copy.
	.globl f
f:
	mov	x9, #0
.Lloop:
	ldr	s11, [x1, x9, lsl #2]
	mov	v6.16b, v16.16b
	sqrdmulh	v10.8h, v12.8h, v6.h[5]
	add	x9, x9, #1
	cmp	x9, x0
	b.ne	.Lloop
	ret
