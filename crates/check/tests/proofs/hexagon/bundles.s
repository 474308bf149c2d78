// Rebundling: new values, predicated writes and register pairs.
f:
	{ r4 = memw(r1+#0); r5 = memw(r1+#4) }
	{ p0 = cmp.gt(r4,r5) }
	{ if (p0) r6 = add(r4,#1) }
	{ if (!p0) r6 = add(r5,#2) }
	{ r1:0 = combine(r4,r6) }
	{ memw(r2+#0) = r0 }
	{ jumpr r31 }
== proven: packed, and with another register for the choice
f:
	{ r5 = memw(r1+#4); r4 = memw(r1+#0) }
	{ if (!p1.new) r7 = add(r5,#2); p1 = cmp.gt(r4,r5); if (p1.new) r7 = add(r4,#1); r1 = r4 }
	{ r0 = r7; memw(r2+#0) = r0.new; jumpr r31 }
== different: stores
r0.new => r0
== refused: does not touch
{ r5 = memw(r1+#4); r4 = memw(r1+#0) } => { r5:4 = memd(r1+#0) }
