add w0, w1, w2
add x0, x1, x2
add x0, x1, #1
add w0, w1, #1
sub x0, x1, x2
add x0, x1, x2, lsl #2
add x0, x1, w2, sxtw
eor w0, w1, w2
eor x0, x1, x2, lsr #3
lsl x0, x1, #2
lsr w0, w1, #2
mul w0, w1, w2
mul x0, x1, x2
madd w0, w1, w2, w3
madd x0, x1, x2, x3
smaddl x0, w1, w2, x3
umulh x0, x1, x2
mov x0, x1
mov w0, w1
mov w0, #7
movk x0, #7, lsl #16
bfi w0, w1, #3, #4
sxtw x0, w1
cmp w0, w1
cmp x0, x1
adds x0, x1, x2
adcs x0, x1, x2
ccmp w0, w1, #4, ne
csel w0, w1, w2, lt
csel x0, x1, x2, hi
csinc w0, w1, w2, ge
fadd s0, s1, s2
fmul s0, s1, s2
fmul d0, d1, d2
fmadd s0, s1, s2, s3
fcmp s0, s1
fcsel s0, s1, s2, gt
fmov s0, s1
fmov w0, s1
scvtf s0, w1
fadd v0.4s, v1.4s, v2.4s
fmul v0.4s, v1.4s, v2.4s
fmla v0.4s, v1.4s, v2.4s
fmla v0.4s, v1.4s, v2.s[1]
add v0.4s, v1.4s, v2.4s
mla v0.8h, v1.8h, v2.h[1]
smlal2 v0.4s, v1.8h, v2.8h
sqrdmulh v0.8h, v1.8h, v2.8h
xtn2 v0.8h, v1.4s
bsl v0.16b, v1.16b, v2.16b
eor v0.16b, v1.16b, v2.16b
mov v0.16b, v1.16b
mov v0.s[1], w1
dup v0.4s, w1
tbl v0.16b, { v1.16b, v2.16b }, v3.16b
ldrb w0, [x1, #1]
ldrsh w0, [x1, #2]
ldr w0, [x1, #4]
ldur w0, [x1, #-4]
ldr x0, [x1, #8]
ldr s0, [x1, #4]
ldr q0, [x1, #16]
ldp w0, w2, [x1, #8]
ldp x0, x2, [x1, #16]
ldp q0, q1, [x1, #32]
ld1 { v0.s }[1], [x1]
ldrb w0, [x1], #1
ldr w0, [x1], #4
ldr x0, [x1, #8]!
ldr s0, [x1], #4
ldr q0, [x1], #16
ldp x0, x2, [x1], #16
ldp q0, q1, [x1], #32
ld2 { v0.4s, v1.4s }, [x1], #32
ld1 { v0.4s }, [x1], x2
ldrb w0, [x1, x2]
ldr w0, [x1, x2, lsl #2]
ldr w0, [x1, w2, uxtw #2]
ldr x0, [x1, x2, lsl #3]
ldr s0, [x1, x2, lsl #2]
ldr q0, [x1, x2]
strb w0, [x1, #1]
strh w0, [x1, #2]
str w0, [x1, #4]
stur w0, [x1, #-4]
str x0, [x1, #8]
str s0, [x1, #4]
str q0, [x1, #16]
stp w0, w2, [x1, #8]
stp q0, q1, [x1, #32]
strb w0, [x1], #1
str w0, [x1], #4
str x0, [x1, #8]!
str s0, [x1], #4
str q0, [x1], #16
stp x0, x2, [x1], #16
st2 { v0.4s, v1.4s }, [x1], #32
strb w0, [x1, x2]
str w0, [x1, x2, lsl #2]
str x0, [x1, x2, lsl #3]
str q0, [x1, x2]
