// A loop without stores whose branch is lost. The original must not be followed round and round.
f:
	cbz	x0, .Ldone
.Lloop:
	add	x1, x1, x0
	subs	x0, x0, #1
	b.ne	.Lloop
.Ldone:
	ret
== different: not proven
b.ne .Lloop => b.ne .Ldone
