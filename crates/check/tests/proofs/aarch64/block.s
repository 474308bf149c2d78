// Straight code: the order of accesses, pairs, flags and the stack.
f:
	stp	x19, x20, [sp, #-16]!
	ldp	x19, x20, [x1]
	str	x19, [x2]
	str	x20, [x2, #8]
	ldr	x3, [x1, #16]
	add	x1, x1, #24
	cmp	x3, x19
	csel	x0, x3, x20, lt
	ldp	x19, x20, [sp], #16
	ret
== proven: a split pair
ldp x19, x20, [x1] => ldr x20, [x1, #8] | ldr x19, [x1]
== proven: disjoint stores joined
str x19, [x2] | str x20, [x2, #8] => stp x19, x20, [x2]
== proven: an offset adjusted across a step
ldr x3, [x1, #16] | add x1, x1, #24 => add x1, x1, #24 | ldur x3, [x1, #-8]
== proven: a renamed temporary
ldr x3, [x1, #16] => ldr x9, [x1, #16]
cmp x3, x19 | csel x0, x3, => cmp x9, x19 | csel x0, x9,
== different: x0 holds
str x20, [x2, #8] | ldr x3, [x1, #16] => ldr x3, [x1, #16] | str x20, [x2, #8]
== different: x0 holds
cmp x3, x19 | csel x0, x3, x20, lt => csel x0, x3, x20, lt | cmp x3, x19
== different: makes no such store
str x20, [x2, #8] =>
== refused: does not touch the 16 bytes at `x1 + 16`
ldr x3, [x1, #16] => ldp x3, x9, [x1, #16]
== refused: below the stack pointer
ldp x19, x20, [sp], #16 => add sp, sp, #16 | ldp x19, x20, [sp, #-16]
== different: x21 holds
ret => mov x21, x3 | ret
== different: v8 holds
ret => fmov d8, x3 | ret
== proven: the upper half of a callee-saved vector is free
ret => fmov d8, d8 | ret
== refused: does not have this here
ret => ret | .data | .word 1
