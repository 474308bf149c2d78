// The original states that two of its pointers are apart, and that it runs at least twice.
f:
	// fugato: noalias x1, x2
	// fugato: least-trips 2
.Lloop:
	ldr	w9, [x1]
	ldr	w10, [x3], #4
	add	w9, w9, w10
	str	w9, [x2], #4
	subs	x0, x0, #1
	b.ne	.Lloop
.Ldone:
	mov	x0, #0
	ret
== refused: not proven
f:
	b	.Lfast
.Lloop:
.Ldone:
	mov	x0, #0
	ret
.Lfast:
	ldr	w11, [x1]
	ldr	w10, [x3], #4
	sub	x0, x0, #2
	// fugato: kernel=.Lkernel original=.Lloop in-flight=1 unroll=1
.Lkernel:
	add	w9, w11, w10
	ldr	w10, [x3], #4
	str	w9, [x2], #4
	subs	x0, x0, #1
	b.hs	.Lkernel
	add	w9, w11, w10
	str	w9, [x2], #4
	b	.Ldone
== assumed: the load through x3 stays behind the store
ldr w10, [x3], #4 | str w9, [x2], #4 | subs => str w9, [x2], #4 | ldr w10, [x3], #4 | subs
