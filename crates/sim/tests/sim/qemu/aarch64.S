// Loads every register from the image, enters a stub, and stores them all back.
// A stub is entered through x0, and takes that register's own value from tpidr_el0.
#define SLOT(n) (REGISTERS + 16 * (n))
#define X_BUT_X0 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30

	.globl _start, system_call, run_stub, fell_through, branched
_start:
	bl main
	mov x3, #93
system_call:
	mov x8, x3
	svc #0
	ret

run_stub:
	adrp x1, saved
	.irp n,19,20,21,22,23,24,25,26,27,28,29,30
	str x\n, [x1, #8 * \n]
	.endr
	mov x2, sp
	str x2, [x1]
	adrp x30, image
	ldr x1, [x30, #SLOT(0)]
	msr tpidr_el0, x1
	ldr x1, [x30, #SLOT(31)]
	mov sp, x1
	ldr x1, [x30, #SLOT(64)]
	lsl x1, x1, #28
	msr nzcv, x1
	.irp n,0,X_BUT_X0,31
	ldr q\n, [x30, #SLOT(32 + \n)]
	.endr
	.irp n,X_BUT_X0
	ldr x\n, [x30, #SLOT(\n)]
	.endr
	br x0

branched:
	msr tpidr_el0, x0
	adrp x0, image
	str w0, [x0, #BRANCHED]
	b 1f
fell_through:
	msr tpidr_el0, x0
	adrp x0, image
1:
	.irp n,X_BUT_X0
	str x\n, [x0, #SLOT(\n)]
	.endr
	.irp n,0,X_BUT_X0,31
	str q\n, [x0, #SLOT(32 + \n)]
	.endr
	mrs x1, tpidr_el0
	str x1, [x0, #SLOT(0)]
	mov x1, sp
	str x1, [x0, #SLOT(31)]
	mrs x1, nzcv
	lsr x1, x1, #28
	str x1, [x0, #SLOT(64)]
	adrp x1, saved
	ldr x2, [x1]
	mov sp, x2
	.irp n,19,20,21,22,23,24,25,26,27,28,29,30
	ldr x\n, [x1, #8 * \n]
	.endr
	ret

	.bss
	.p2align 12
saved:	.space 256
