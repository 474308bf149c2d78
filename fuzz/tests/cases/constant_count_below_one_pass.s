// fuzz: target=hexagon-v67 seed=84855 effort=quick engine=auto
	.globl f
f:
	{
		loop0(.Lloop,#9)
		jump .Lloop
	}
.Lexit:
	{
		jumpr r31
	}
.Lloop:
	{
		r1 = add(r1,#-64)
		r13 = and(r18,#7)
	}
	{
		if (r13<=#0) jump:nt .Lbranch1
	}
	{
		if (p2) r26 = #-1504
	} :endloop0
.Ldone:
	{
		jump .Lexit
	}
.Lbranch1:
	{
		jump .Ldone
	}
