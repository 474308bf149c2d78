## Two loops for the ST231, written one step a bundle.

        .text

## int weigh(int n, const short *x): the sum of 37 * x[i], for n > 0
        .globl  weigh
weigh:
        mov     $r18 = 0
        sh1add  $r19 = $r16, $r17       ## the end of x
        ;;
.Lweigh:
        ldh     $r20 = 0[$r17]
        add     $r17 = $r17, 2
        ;;
        cmpne   $b0 = $r17, $r19
        mulll   $r20 = $r20, 37
        ;;
        add     $r18 = $r18, $r20
        br      $b0, .Lweigh
        ;;
        mov     $r16 = $r18
        return  $r63
        ;;

## void clip(int n, const int *x, short *y, int limit): y[i] = x[i] > limit ? 32767 : x[i] >> 2, for n > 0
## This one is in the older spelling, with the name of the cluster.
        .globl  clip
clip:
.Lclip: c0 ldw    $r0.20 = 0[$r0.17]
        c0 add    $r0.16 = $r0.16, -1
        ;;
        c0 cmpgt  $b0.1 = $r0.20, $r0.19
        c0 shr    $r0.21 = $r0.20, 2
        c0 cmpne  $b0.0 = $r0.16, $r0.0
        ;;
        c0 slctf  $r0.21 = $b0.1, $r0.21, 32767
        c0 add    $r0.17 = $r0.17, 4
        ;;
        c0 sth    0[$r0.18] = $r0.21
        c0 add    $r0.18 = $r0.18, 2
        c0 br     $b0.0, .Lclip
        ;;
        c0 goto   $r0.63
        ;;
