// Calls and undescribed instructions must match, on the state that they can see.
f:
	stp	x29, x30, [sp, #-16]!
	mov	x9, #5
	add	x0, x0, #1
	str	x0, [x1]
	bl	g
	add	x2, x0, #2
	add	x3, x0, #3
	mrs	x4, cntvct_el0
	add	x0, x4, x2
	ldp	x29, x30, [sp], #16
	b	h
== proven: reordered between events
add x2, x0, #2 | add x3, x0, #3 => add x3, x0, #3 | add x2, x0, #2
== refused: does something else
bl g => bl k
== refused: does something else
cntvct_el0 => cntpct_el0
== refused: does something else
b h => b k
== refused: makes no such store
str x0, [x1] | bl g => bl g | str x0, [x1]
== refused: x3 holds
add x3, x0, #3 | mrs x4, cntvct_el0 => mrs x4, cntvct_el0 | add x3, x0, #3
== refused: x9 holds
mov x9, #5 => mov x9, #6
