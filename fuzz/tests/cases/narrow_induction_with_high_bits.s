// fuzz: target=cortex-a53 seed=962 effort=quick engine=auto
	.globl f
f:
	mov	x11, #0
	mov	x21, x5
	mov	x12, #3
.Lloop:
	strb	w21, [x2, x11]
	add	w21, w21, #3
	cmp	w12, w21
	b.ne	.Lloop
	ret
