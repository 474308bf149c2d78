// A callee in the file may read any register, also if it is reached through a register or another name.
f:
	stp	x29, x30, [sp, #-16]!
	mov	x10, #1
	adr	x9, helper
	blr	x9
	mov	x1, x0
	mov	x10, #2
	bl	alias
	add	x1, x1, x0
	ldp	x29, x30, [sp], #16
	mov	x10, #3
	b	alias
	.type	helper, %function
helper:
	mov	x0, x10
	ret
	.set	alias, helper
== proven: reordered
mov x10, #1 | adr x9, helper => adr x9, helper | mov x10, #1
== different: x10 holds
mov x10, #1 => mov x10, #4
== different: x10 holds
mov x10, #2 => mov x10, #4
== different: x10 holds
mov x10, #3 => mov x10, #4
