// fuzz: target=cortex-a55 seed=1 effort=quick engine=auto
// The 32-bit sum in w19 starts from a register of another file.
	.globl f
f:
.Lloop:
	ldr	w9, [x1], #4
	mul	w9, w9, w9
	str	w9, [x2], #4
	fmov	w19, s5
	add	w19, w19, #1
	subs	x0, x0, #1
	b.ne	.Lloop
	ret
