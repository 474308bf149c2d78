// Lines as GCC, objdump and people write them. Each must print as text with the same encoding.
add w0, w1, 4096
add x0, x1, #-16
add x0, x1, w2, sxtw 2
add sp, sp, x9
sub x3, sp, x9, lsl 2
cmp w0, w1, uxtb
cmn w0, #1, lsl #12
and w0, w1, -16
and x0, x1, -4294967296
bic w0, w1, #15
mov w0, -1
mov w0, 4294967295
mov w0, 1431655765
mov x0, -6148914691236517206
mov x29, sp
movk x0, 0x1234, lsl 48
csel w0, w1, wzr, cs
cset w0, cc
ccmp x0, 0, 4, cs
bcc top
b.cs top
ldr q0, [x1, -16]
ldr x0, [x1, 4]
ldrsh w0, [x1, w2, sxtw 1]
ldrb w0, [x1, w2, uxtw]
ldrh w0, [x1, x2, lsl #0]
ldr w0, [x1, x2, sxtx #2]
ldr w0, [x1, w2, uxtw #0]
str xzr, [sp, -16]!
stp fp, lr, [sp, #-(2 * 16)]!
LD1 {V0.8H, V1.8H}, [X0], #0x20
ld4 {v30.4s - v1.4s}, [x0], x2
st2 {v0.h - v1.h}[7], [x0], 4
prfm PLDL1KEEP, [x0, 64]
fmov s0, 1.0e+0
fmov d0, #-2.50000000
fmov v0.4s, 5.0e-1
fcmpe s0, #0.0
fcmlt v0.4s, v1.4s, 0
fcsel d0, d1, d2, cs
movi d0, #0000000000000000
movi v0.2d, #0xffffffffffffffff
movi v0.4s, 0x1, lsl 8
mvni v0.4s, 0x7f, msl 16
ins v0.s[1], w2
ins v0.d[1], v2.d[0]
mov w0, v1.s[1]
dup s0, v1.s[3]
mov v0.4s, v1.4s
not v0.16b, v1.16b
tbl v0.16b, {v1.16b - v2.16b}, v3.16b
bti c
paciasp
