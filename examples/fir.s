// void fir(int n, const short *x, short *y, int a, int b)
// y[i] = (a * x[i] + b * x[i + 1]) >> 15, written the plain way for Hexagon.
	.text
	.globl	fir
	.type	fir, @function
fir:
	{ p0 = cmp.gt(r0,#0); if (!p0.new) jumpr:nt r31 }
	{ loop0(.Lloop,r0) }
.Lloop:
	{ r5 = memh(r1++#2); r6 = memh(r1+#2) }
	{ r5 = mpyi(r5,r3) }
	{ r5 += mpyi(r6,r4) }
	{ r5 = asr(r5,#15) }
	{ memh(r2++#2) = r5 } :endloop0
	{ jumpr r31 }
	.size	fir, .-fir
