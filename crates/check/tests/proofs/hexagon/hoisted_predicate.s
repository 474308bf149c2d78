// A predicate is read as a number after the branch that tests it, and so has only one value there.
f:
	{ p1 = cmp.gt(r0,#9) }
	{ if (!p1) jump:nt .Lother }
	{ r2 = p1 }
	{ r0 = r2; r1 = add(r2,r3); jumpr r31 }
.Lother:
	{ r0 = #1; r1 = #0; jumpr r31 }
== proven: read before the branch
{ if (!p1) jump:nt .Lother } | { r2 = p1 } => { r2 = p1; if (!p1) jump:nt .Lother }
== different: r0 holds
{ if (!p1) jump:nt .Lother } | { r2 = p1 } => { r2 = #0; if (!p1) jump:nt .Lother }
== different: r0 holds
{ if (!p1) jump:nt .Lother } | { r2 = p1 } => { p0 = not(p1) } | { r2 = p0; if (!p1) jump:nt .Lother }
== refused: r0 holds
{ if (!p1) jump:nt .Lother } | { r2 = p1 } => { p0 = cmp.gt(r0,#10) } | { r2 = p0; if (!p1) jump:nt .Lother }
