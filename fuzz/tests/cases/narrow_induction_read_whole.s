// fuzz: target=cortex-a55 seed=86839 effort=quick engine=auto
	.globl f
f:
.Lloop:
	madd	x6, x24, x24, x10
	adds	w10, w10, #4
	b.lt	.Lloop
	str	x6, [x4, #1024]
	ret
