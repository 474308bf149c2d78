// Aliases and constants, also where a name has a second meaning.
.include "shared.inc"
count	.req	x2
lo	.req	x3
sum	.req	v4
total	.req	sum
.equ BACK, -16
.equiv SHIFT, 3
.globl EXPORTED
.set EXPORTED, 7
	.cfi_startproc
top:	ldr	q0, [source, #BACK]
	.cfi_def_cfa_offset STRIDE
	add	total.4s, sum.4s, v0.4s
	mov	w0, sum.s[1]
	ld1	{sum.4s}, [source], #STRIDE
	add	count, COUNT, lo, lsl #SHIFT
	sub	lo, lo, #-BACK
	csel	lo, lo, count, lo
	mov	x0, #AHEAD
	cbz	count, top
	rename	x5
	mov	count, #EXPORTED
	rename	x6
	mov	count, #renamed
	ret
	.cfi_endproc
.equ AHEAD, 12
.set entry, 1
.rept 3
	.word	entry, STRIDE, FORWARD
	.set	entry, entry * 2
.endr
.set FORWARD, 5
.set entry, entry + top - top
	.word	entry
