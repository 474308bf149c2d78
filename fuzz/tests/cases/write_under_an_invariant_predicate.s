// fuzz: target=hexagon-v67 seed=855 effort=quick engine=auto
	.globl f
f:
	{
		r20 = r5
		r11 = asl(r0,#0)
	}
.Lloop:
	{
		if (p2) r13 = #1657
		r20 = add(r20,#1)
		p3 = cmp.eq(r20,r11)
	}
	{
		if (!p3) jump:t .Lloop
		memw(r4+#1040) = r7
	}
	{
		memw(r4+#1072) = r13
		jumpr r31
	}
