// Loops that were reordered and renamed by hand, without hints.
f:
	mov	x4, #0
	mov	x5, #0
	cbz	x0, .Ldone
.Lloop:
	ldr	x6, [x1], #8
	add	x4, x4, x6
	eor	x5, x5, x4
	str	x5, [x2], #8
	subs	x0, x0, #1
	b.ne	.Lloop
.Ldone:
	sub	x0, x4, x5
	ret
== proven: the two sums have swapped registers, and one is new
f:
	mov	x9, #0
	mov	x4, #0
	cbz	x0, .Ldone
.Lloop:
	subs	x0, x0, #1
	ldr	x5, [x1]
	add	x9, x5, x9
	add	x2, x2, #8
	eor	x4, x9, x4
	add	x1, x1, #8
	stur	x4, [x2, #-8]
	b.ne	.Lloop
.Ldone:
	sub	x0, x9, x4
	ret
== different: x0 holds
sub x0, x9, x4 => sub x0, x4, x9
== different: not proven
b.ne .Lloop => b.eq .Lloop
== refused: neither a label of the original nor a hint
sub x0, x9, x4 => .Lforever: | b .Lforever
