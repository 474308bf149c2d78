// A hardware loop, unrolled twice, whose remainder re-arms the original.
f:
	{ p0 = cmp.eq(r0,#0); if (p0.new) jump:nt .Ldone }
	{ loop0(.Lloop,r0) }
.Lloop:
	{ r4 = memw(r1++#4) }
	{ r4 = add(r4,r3); memw(r2++#4) = r4.new } :endloop0
.Ldone:
	{ jumpr r31 }
== proven: pipelined
f:
	{ p0 = cmp.eq(r0,#0); if (p0.new) jump:nt .Ldone }
	{ loop0(.Lloop,r0); p0 = cmp.gtu(r0,#2); if (p0.new) jump:t .Lfast }
.Lloop:
	{ r4 = memw(r1++#4) }
	{ r4 = add(r4,r3); memw(r2++#4) = r4.new } :endloop0
.Ldone:
	{ jumpr r31 }
.Lfast:
	{ r5 = sub(r2,r1); r6 = add(r0,#-1) }
	{ r5 = add(r5,#-1); r7 = lsr(r6,#1) }
	{ p0 = cmp.gtu(r5,#6); if (!p0.new) jump:nt .Lloop }
	{ loop0(.Lkernel,r7); r4 = memw(r1++#4) }
	// fugato: kernel=.Lkernel original=.Lloop in-flight=1 unroll=2
.Lkernel:
	{ r5 = memw(r1++#4); r4 = add(r4,r3); memw(r2++#4) = r4.new }
	{ r4 = memw(r1++#4); r5 = add(r5,r3); memw(r2++#4) = r5.new } :endloop0
	{ r4 = add(r4,r3); memw(r2++#4) = r4.new }
	{ r6 = and(r6,#1) }
	{ loop0(.Lloop,r6); p0 = cmp.eq(r6,#0); if (p0.new) jump:nt .Ldone }
	{ jump .Lloop }
== different: stores
cmp.gtu(r5,#6) => cmp.gtu(r5,#2)
== different: more iterations
cmp.gtu(r0,#2) => cmp.gtu(r0,#1)
== different: not proven
r7 = lsr(r6,#1) => r7 = lsr(r0,#1)
== different: not proven
r6 = and(r6,#1) => r6 = and(r6,#3)
== refused: not proven
{ loop0(.Lloop,r6); p0 => { p0
== refused: nothing in its bundle can forward
r5 = add(r5,r3); memw => r8 = add(r5,r3); memw
