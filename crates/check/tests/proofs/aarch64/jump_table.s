// Code that only a computed jump reaches is proven too.
f:
	adr	x2, .Lfirst
	adrp	x3, .Ltable
	ldr	x3, [x3, :lo12:.Ltable]
	cmp	x0, #0
	csel	x2, x2, x3, eq
	br	x2
.Lfirst:
	add	x0, x0, #1
	add	x1, x1, #2
	ret
.Lsecond:
	add	x0, x0, #3
	ret
	.section .rodata
.Ltable:
	.xword	.Lsecond
== proven: reordered
add x0, x0, #1 | add x1, x1, #2 => add x1, x1, #2 | add x0, x0, #1
== refused: x1 holds
add x1, x1, #2 => add x1, x1, #4
== different: x0 holds
add x0, x0, #3 => add x0, x0, #4
