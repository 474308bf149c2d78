// fuzz: target=cortex-a55 seed=12 effort=quick engine=auto
	.globl f
f:
	add	x25, x3, #16
	lsl	x21, x0, #2
.Lloop:
	str	w11, [x25]
	sub	x21, x21, #4
	cmp	x21, #0
	b.gt	.Lloop
	ret
