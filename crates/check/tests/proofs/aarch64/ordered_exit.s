// A signed 32-bit exit, and streams of two strides.
f:
	mov	w3, #2
.Lloop:
	ldrb	w4, [x1], #1
	add	w3, w3, #1
	str	w4, [x2], #4
	cmp	w3, w0
	b.lt	.Lloop
.Ldone:
	mov	w0, w3
	ret
== proven: pipelined
f:
	mov	w3, #2
	sub	w9, w0, w3
	cmp	w9, #2
	b.hs	.Lfast
.Lloop:
	ldrb	w4, [x1], #1
	add	w3, w3, #1
	str	w4, [x2], #4
	cmp	w3, w0
	b.lt	.Lloop
.Ldone:
	mov	w0, w3
	ret
.Lfast:
	cmp	w3, w0
	b.ge	.Lloop
	sub	x10, x1, x2
	add	x10, x10, #1
	lsl	x11, x9, #2
	cmp	x10, x11
	b.lo	.Lloop
	neg	x10, x10
	cmp	x10, x11
	b.lo	.Lloop
	sub	w9, w9, #2
	ldrb	w4, [x1], #1
	// fugato: kernel=.Lkernel original=.Lloop in-flight=1 unroll=1
.Lkernel:
	mov	w5, w4
	ldrb	w4, [x1], #1
	subs	w9, w9, #1
	str	w5, [x2], #4
	b.hs	.Lkernel
	str	w4, [x2], #4
	mov	w3, w0
	b	.Ldone
== refused: more iterations
cmp w3, w0 | b.ge .Lloop =>
== refused: more iterations
b.ge .Lloop => b.hs .Lloop
== refused: stores
lsl x11, x9, #2 => lsl x11, x9, #1
