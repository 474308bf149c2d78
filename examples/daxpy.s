// void daxpy(long n, double a, const double *x, const double *y, double *z)
// z[i] = a * x[i] + y[i], written the plain way for AArch64.
	.text
	.globl	daxpy
	.type	daxpy, %function
daxpy:
	cmp	x0, #0
	b.le	.Lend
	mov	x4, #0
.Lloop:
	ldr	d1, [x1, x4, lsl #3]
	ldr	d2, [x2, x4, lsl #3]
	fmadd	d1, d0, d1, d2
	str	d1, [x3, x4, lsl #3]
	add	x4, x4, #1
	cmp	x4, x0
	b.ne	.Lloop
.Lend:
	ret
	.size	daxpy, .-daxpy
