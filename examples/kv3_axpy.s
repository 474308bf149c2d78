# Two loops for Kalray's KV3, written one step a bundle.

        .text

# void axpy(int n, float a, const float *x, float *y): y[i] += a * x[i]
        .globl  axpy
axpy:
        zxwd $r0 = $r0
        make $r4 = 0
        cb.wlez $r0? .Ldone
        ;;
        loopdo $r0, .Ldone
        ;;
        lwz.xs $r5 = $r4[$r2]
        ;;
        lwz.xs $r6 = $r4[$r3]
        ;;
        ffmaw $r6 = $r1, $r5
        ;;
        sw.xs $r4[$r3] = $r6
        addd $r4 = $r4, 1
        ;;
.Ldone:
        ret
        ;;

# long until(const int *x, int limit): the sum of the elements before the first one that is below the limit
# This one is spelled as the vendor's LLVM prints it.
        .globl  until
until:
        make $r2 = 0
        make $r3 = 0
        ;;
.LBB1_1:
        addd $r2 = $r2, $r3
        lws $r3 = 0[$r0]
        ;;
        compw.ge $r4 = $r3, $r1
        addd $r0 = $r0, 4
        ;;
        cb.odd $r4 ? .LBB1_1
        ;;
        copyd $r0 = $r2
        ret
        ;;
