// fuzz: target=cortex-a55 seed=488 effort=quick engine=auto
	.globl f
f:
	lsl	x16, x0, #4
	add	x16, x16, x1
.Lloop:
	ldp	x14, x7, [x1], #16
	fcmp	s29, s30
	fcsel	s28, s30, s28, gt
	cmp	x1, x16
	b.ne	.Lloop
	str	q28, [x4, #1056]
	ret
