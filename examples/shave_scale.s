// A loop for the SHAVE-like core, written one step at a time and padded with NOPs.

        .text

// void scale(int n, const float *x, float *y, float a): y[i] = a * x[i], for n > 0
        .globl  scale
scale:
.Lloop:
        LSU0.LDI.32 i10 i17
        NOP 6                           // a load takes 7 cycles
        SAU.MUL.f32 i10 i10 i15
        || IAU.SUB i18 i18 1
        CMU.CMZ.i32 i18
        PEU.PC1C NEQ || BRU.BRA .Lloop
        LSU1.STI.32 i10 i16             // the first of six delay slots
        NOP 5
        BRU.JMP i30
        NOP 6
