// Macros in and around Hexagon packets.
.set STEP, 4
.macro fetch to, from
	\to = memw(\from++#STEP)
.endm
.macro last sum
	{ \sum = add(\sum,r2); r5 = #STEP }:endloop0
.endm
start:	loop0(.Lbody,#STEP * 2)
	r7:6 = combine(#0,#STEP)
.Lbody:
	{
	fetch	r2, r0
.if STEP > 2
	r4 = add(r4,#-STEP)
.endif
	}
	last	r3
.irp number, 8, 9
	{ r\number = #\number }
.endr
	jumpr	r31
