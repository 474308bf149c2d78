// A loop that keeps last iteration's pointer, and whose stores pass loads only if it really is that.
f:
	{ loop0(.Lloop,r0) }
.Lloop:
	{ r4 = memw(r1+#0) }
	{ memw(r2+#0) = r4; r2 = r1; r1 = add(r1,#4) } :endloop0
.Ldone:
	{ r0 = #0; r1 = #0; jumpr r31 }
== proven: pipelined under a guard of equality
f:
	{ loop0(.Lloop,r0); p0 = cmp.gtu(r0,#1); if (p0.new) jump:t .Lfast }
.Lloop:
	{ r4 = memw(r1+#0) }
	{ memw(r2+#0) = r4; r2 = r1; r1 = add(r1,#4) } :endloop0
.Ldone:
	{ r0 = #0; r1 = #0; jumpr r31 }
.Lfast:
	{ r5 = sub(r1,r2); r6 = add(r0,#-1) }
	{ p0 = cmp.eq(r5,#4); if (!p0.new) jump:nt .Lloop }
	{ loop0(.Lkernel,r6); r4 = memw(r1++#4) }
	// fugato: kernel=.Lkernel original=.Lloop in-flight=1 unroll=1
.Lkernel:
	{ r4 = memw(r1++#4); memw(r1+#-8) = r4 } :endloop0
	{ memw(r1+#-8) = r4 }
	{ jump .Ldone }
== refused: does not touch
cmp.eq(r5,#4) => cmp.eq(r5,#8)
