// Only the low half of r3 is used, after a write that may not happen.
f:
	{ p0 = cmp.eq(r0,#0); if (p0.new) jump:nt .Lchoose }
	{ r3 = asr(r3,#1) }
.Lchoose:
	{ if (p0) r3 = add(r2,#1) }
	{ r0 = sxth(r3); r1 = #0 }
	{ jump .Lend }
.Lend:
	{ jumpr r31 }
== proven: rebundled
{ r0 = sxth(r3); r1 = #0 } | { jump .Lend } => { r1 = #0 } | { r0 = sxth(r3); jump .Lend }
