// A search with no count. Its loads may pass an exit only within an aligned granule.
f:
	mov	x8, x0
.Lloop:
	ldr	x9, [x8], #8
	cmp	x9, x1
	b.le	.Lloop
.Ldone:
	mov	x0, x8
	ret
== proven: two loads at once, after a lead-in
f:
	mov	x8, x0
	b	.Lfast
.Lloop:
	ldr	x9, [x8], #8
	cmp	x9, x1
	b.le	.Lloop
.Ldone:
	mov	x0, x8
	ret
.Lfast:
	// fugato: copy=.Llead original=.Lloop
.Llead:
	and	x10, x8, #15
	cbz	x10, .Lkernel
	ldr	x9, [x8], #8
	cmp	x9, x1
	b.le	.Llead
	b	.Ldone
	// fugato: kernel=.Lkernel original=.Lloop in-flight=-1 unroll=2 exits=1
.Lkernel:
	ldr	x10, [x8]
	ldr	x11, [x8, #8]
	cmp	x10, x1
	b.gt	.Lloop
	add	x8, x8, #16
	cmp	x11, x1
	b.le	.Lkernel
	sub	x8, x8, #8
	b	.Lloop
== refused: does not touch
and x10, x8, #15 => and x10, x8, #7
== refused: does not touch
cbz x10, .Lkernel => cbnz x10, .Lkernel
== refused: does not touch
ldr x11, [x8, #8] => ldr x11, [x8, #8] | ldr x12, [x8, #16]
== refused: not proven
sub x8, x8, #8 => nop
== refused: not proven
cmp x10, x1 | b.gt .Lloop => cmp x10, x1
== refused: not proven
b.gt .Lloop => b.gt .Ldone
== refused: not proven
ldr x9, [x8], #8 | cmp x9, x1 | b.le .Llead => b .Llead
