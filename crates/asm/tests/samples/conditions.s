// Conditions, repetitions and expressions.
.equ WIDTH, 4
HALF = WIDTH / 2
.macro value expression:vararg
	.set	result, \expression
	mov	x0, #result
.endm
start:
.if WIDTH == 2
	mov	x0, #2
.elseif WIDTH == 4 && HALF
	mov	x0, #4
  .if 0
	.error "not reached"
    .if UNDEFINED
    .else
	brk	#1
    .endif
  .else
	mov	x1, #4
  .endif
.else
	mov	x0, #8
.endif
.ifdef start
	mov	x2, #1
.endif
.ifndef later
	mov	x2, #2
.endif
.IFGT HALF - 1
	mov	x2, #3
.ENDIF
.irp name, put, prep
  .ifc \name, put
	mov	x3, #1
  .endif
  .ifnc \name,put
	mov	x3, #2
  .endif
.endr
.irpc digit, 135
	mov	x\digit, #\digit
.endr
.set step, 0
.rept WIDTH
  .rept 2
	ldr	x1, [x0, #step * 8]
	.set	step, step + 1
  .endr
.endr
	mov	x4, #step
.rept 0
	brk	#2
.endr
	value	1 + 2 * 3
	value	1 + 2 & 2
	value	1 << 2 + 1
	value	((3 > 2) + (2 >= 3) + (1 != 2))
	value	(1 + 1 == 2)
	value	0 || 2 && 3
	value	!5 + !0 - ~2
	value	-7 / 2 + 7 % 4
	value	0x10 + 0b11 + 010 ^ 1
	cmp	w0, #'a'
later:	ret
