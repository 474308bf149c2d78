// A conditional store and count, whose arm lies out of line and repeats the loop's last step.
f:
	mov	x4, #0
.Lloop:
	ldr	w9, [x1], #4
	tst	w9, #1
	b.ne	.Lodd
	add	x4, x4, #2
.Lnext:
	subs	x0, x0, #1
	b.ne	.Lloop
.Ldone:
	str	x4, [x3]
	ret
.Lodd:
	str	w9, [x2, x4, lsl #2]
	add	x4, x4, #1
	add	x4, x4, #2
	b	.Lnext
== proven: a select and a skip
f:
	mov	x4, #0
	cbnz	x0, .Lkernel
.Lloop:
	ldr	w9, [x1], #4
	tst	w9, #1
	b.ne	.Lodd
	add	x4, x4, #2
.Lnext:
	subs	x0, x0, #1
	b.ne	.Lloop
.Ldone:
	str	x4, [x3]
	ret
.Lodd:
	str	w9, [x2, x4, lsl #2]
	add	x4, x4, #1
	add	x4, x4, #2
	b	.Lnext
	// fugato: kernel=.Lkernel original=.Lloop in-flight=0 unroll=1
.Lkernel:
	ldr	w10, [x1], #4
	add	x11, x4, #1
	tst	w10, #1
	b.eq	.Lskip
	str	w10, [x2, x4, lsl #2]
.Lskip:
	csel	x4, x11, x4, ne
	add	x4, x4, #2
	subs	x0, x0, #1
	b.ne	.Lkernel
	b	.Ldone
== different: not proven
b.eq .Lskip => nop
== different: not proven
b.eq .Lskip => b.ne .Lskip
== different: not proven
csel x4, x11, x4, ne => csel x4, x11, x4, eq
== different: not proven
csel x4, x11, x4, ne => mov x4, x11
