// fuzz: target=hexagon-v67 seed=7641 effort=quick engine=auto
	.globl f
f:
	{
		r25 = add(r2,#4)
		loop0(.Lloop,r0)
	}
.Lloop:
	{
		r9:8 = minu(r23:22,r15:14)
	}
	{
		r9:8 = vabsw(r9:8)
	}
	{
		r14 = memw(r1+#-64)
		if (p2) r9 = memw(r1+#12)
	}
	{
		r14 = memw(r1)
		r9 = memw(r1+#4)
	}
	{
		r9 = memw(r1)
	}
	{
		memh(r25++#0) = r14
		memw(r1+#8) = r8
		r1 = add(r1,#8)
	} :endloop0
	{
		jumpr r31
	}
