// Arguments, in every way that both assemblers take them.
.macro sum to, left, right=x9
	add	\to, \left, \right
.endm
.macro lanes op:req shape a b
	\op	\a\().\shape, \a\().\shape, \b\().\shape
.endm
.macro each op, first, rest:vararg
	\op	\first, #1
.ifnb \rest
	each	\op, \rest
.endif
.endm
.macro twice code
	\code; \code
.endm
.macro load reg, offset
	ldr	\reg, [x0, #\offset]
.endm
.macro spin count
.Lspin\@:	subs	\count, \count, #1
	b.ne	.Lspin\@
.endm
.macro function name
	.macro end
	.size	\name, . - \name
	.purgem	end
	.endm
	.globl	\name
\name:
.endm
.macro down n
	.if \n == 0
	.exitm
	.endif
	mov	x1, #\n
	down	(\n-1)
.endm

function first
	sum	x0, x1, x2
	sum	x0 x1 x2
	sum	x0, x1
	sum	x0, x1,
	sum	right=x3, to=x4, left=x5
	lanes	add 4s v0 v1
	each	mov, x1, x2, x3
	twice	"add x0, x0, #1; nop"
	load	x1, 8 + 8
	load	x1, (2 * 8)
	spin	x1
1:	spin	x2 ; spin x3 /* two
	   lines */
	cbz	x0, 1b
	down	3
	ret
end
function second
	spin	x4
	ret
end
