// Averages 2x2 blocks of two image rows, walking pointers to an end pointer.
// call: halve_row(n, I8(2 * n), I8(2 * n), I8(n))
// size: 2048
#include <stdint.h>
void halve_row(long n, const uint8_t *upper, const uint8_t *lower, uint8_t *restrict out) {
  for (uint8_t *end = out + n; out != end; upper += 2, lower += 2)
    *out++ = (upper[0] + upper[1] + lower[0] + lower[1] + 2) >> 2;
}
