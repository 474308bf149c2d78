// fuzz: target=cortex-a55 seed=166 effort=quick engine=auto
	.globl f
f:
	add	x25, x1, #0
	mov	x11, #1
	lsl	x23, x0, #0
	b	.Lloop
.Lexit:
	ret
.Lloop:
	adds	x14, x12, x26
	cinc	x7, x14, mi
	str	w7, [x25, x11, lsl #2]
	add	x11, x11, #1
	cmp	x11, x23
	b.lo	.Lloop
	b	.Lexit
