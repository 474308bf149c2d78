// Loads every register from the image, enters a stub, and stores them all back.
// A stub is entered through r0, and loads that register's own value itself.
#define SLOT(n) (REGISTERS + 16 * (n))
#define R_BUT_R0 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31

	.macro load_control name, number
	r1 = memw(r31+#SLOT(\number))
	\name = r1
	.endm
	.macro store_control name, number
	r1 = \name
	memw(r0+#SLOT(\number)) = r1
	.endm
	.macro each_control action
	\action p0, 32
	\action p1, 33
	\action p2, 34
	\action p3, 35
	\action sa0, 36
	\action lc0, 37
	\action sa1, 38
	\action lc1, 39
	\action m0, 40
	\action m1, 41
	\action cs0, 42
	\action cs1, 43
	.endm

#ifdef __HVX__
#define EACH_V 0,R_BUT_R0
	// A predicate passes through v0, with a byte for each bit.
	.macro load_vectors
	r1 = ##image+SLOT(44)+32*128
	r2 = #-1
	.irp n,0,1,2,3
	v0 = vmemu(r1++#1)
	q\n = vand(v0,r2)
	.endr
	r1 = ##image+SLOT(44)
	.irp n,EACH_V
	v\n = vmemu(r1++#1)
	.endr
	.endm
	.macro store_vectors
	r1 = ##image+SLOT(44)
	r2 = ##0x01010101
	.irp n,EACH_V
	vmemu(r1++#1) = v\n
	.endr
	.irp n,0,1,2,3
	v0 = vand(q\n,r2)
	vmemu(r1++#1) = v0
	.endr
	.endm
#else
#define load_vectors
#define store_vectors
#endif

	.globl _start, system_call, run_stub, fell_through, branched
_start:
	call main
	r3 = #93
system_call:
	r6 = r3
	trap0(#1)
	jumpr r31

run_stub:
	r1 = ##saved
	.irp n,16,17,18,19,20,21,22,23,24,25,26,27,29,30,31
	memw(r1+#4*\n) = r\n
	.endr
	r1 = #0
	usr = r1
	load_vectors
	r31 = ##image
	each_control load_control
	.irp n,R_BUT_R0
	r\n = memw(r31+#SLOT(\n))
	.endr
	jumpr r0

branched:
	memw(##first_register) = r0
	r0 = ##image
	memw(r0+#BRANCHED) = r0
	jump 1f
fell_through:
	memw(##first_register) = r0
	r0 = ##image
1:
	.irp n,R_BUT_R0
	memw(r0+#SLOT(\n)) = r\n
	.endr
	each_control store_control
	store_vectors
	r1 = ##saved
	.irp n,16,17,18,19,20,21,22,23,24,25,26,27,29,30,31
	r\n = memw(r1+#4*\n)
	.endr
	jumpr r31

	.bss
	.p2align 3
saved:	.space 128
