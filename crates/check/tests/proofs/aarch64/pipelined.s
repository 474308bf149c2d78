// A count-down kernel with a guard, a borrowed register and a remainder.
f:
	mov	x5, #0
	mov	x3, #0
	cbz	x0, .Ldone
.Lloop:
	ldr	x4, [x1, x3, lsl #3]
	add	x5, x5, x4
	str	x5, [x2, x3, lsl #3]
	add	x3, x3, #1
	cmp	x3, x0
	b.ne	.Lloop
.Ldone:
	mov	x0, x5
	ret
== proven: pipelined
f:
	mov	x5, #0
	mov	x3, #0
	cbz	x0, .Ldone
	cmp	x0, #3
	b.hs	.Lfast
.Lloop:
	ldr	x4, [x1, x3, lsl #3]
	add	x5, x5, x4
	str	x5, [x2, x3, lsl #3]
	add	x3, x3, #1
	cmp	x3, x0
	b.ne	.Lloop
.Ldone:
	mov	x0, x5
	ret
.Lfast:
	sub	x9, x2, x1
	sub	x9, x9, #1
	cmp	x9, #15
	b.lo	.Lloop
	str	x19, [sp, #-16]!
	sub	x10, x0, #3
	mov	x11, x1
	mov	x12, x2
	ldr	x4, [x11], #8
	// fugato: kernel=.Lkernel original=.Lloop in-flight=1 unroll=2
.Lkernel:
	ldr	x19, [x11], #16
	add	x5, x5, x4
	str	x5, [x12], #16
	ldur	x4, [x11, #-8]
	add	x5, x5, x19
	subs	x10, x10, #2
	stur	x5, [x12, #-8]
	b.hs	.Lkernel
	add	x5, x5, x4
	str	x5, [x12]
	add	x10, x10, #2
	sub	x3, x0, x10
	ldr	x19, [sp], #16
	cbz	x10, .Ldone
	b	.Lloop
== different: stores
cmp x9, #15 => cmp x9, #1
== refused: stores
cmp x9, #15 => cmp x9, #14
== different: more iterations
cmp x0, #3 => cmp x0, #2
== different: not proven
sub x10, x0, #3 => sub x10, x0, #2
== different: not proven
b.hs .Lkernel => b.ne .Lkernel
== different: not proven
sub x3, x0, x10 => mov x3, x0
== different: x19 holds
ldr x19, [sp], #16 => add sp, sp, #16
== refused: below the stack pointer
str x19, [sp, #-16]! => stur x19, [sp, #-16]
ldr x19, [sp], #16 => ldur x19, [sp, #-16]
== refused: does not touch
str x19, [sp, #-16]! => str x19, [sp, #-8]!
ldr x19, [sp], #16 => ldr x19, [sp], #8
== refused: does not touch
add x10, x10, #2 => ldr x13, [x11] | add x10, x10, #2
== refused: not proven
in-flight=1 => in-flight=0
== refused: not proven
unroll=2 => unroll=1
== refused: names no kernel
original=.Lloop => original=.Lnowhere
== refused: not proven
fugato: kernel => kernel
