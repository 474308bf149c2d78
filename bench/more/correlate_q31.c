// One output of a convolution with a 64-bit sum: one pointer goes up and the other down.
// call: RESULT(correlate_q31(n, I32(n), I32(n)))
#include <stdint.h>
uint64_t correlate_q31(int n, const int32_t *x, const int32_t *h) {
  uint64_t sum = 0;
  for (const int32_t *tap = h + n; tap != h;) sum += (int64_t)*x++ * *--tap >> 14;
  return sum;
}
