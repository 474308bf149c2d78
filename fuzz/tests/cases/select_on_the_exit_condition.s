// fuzz: target=cortex-a53 seed=4295 effort=quick engine=auto
	.globl f
f:
	lsl	x23, x0, #0
	add	x23, x23, x19
.Lloop:
	add	w19, w19, #1
	cmp	w23, w19
	fcsel	s13, s18, s19, gt
	b.gt	.Lloop
	ret
