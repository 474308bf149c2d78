// One row of a summed-area table of squares: a running sum that is stored at each step.
// call: integral_row(n, I8(n), I32(n), I32(n))
#include <stdint.h>
void integral_row(int n, const uint8_t *restrict pixels, const uint32_t *restrict above, uint32_t *restrict row) {
  uint32_t sum = 0;
  for (int i = 0; i < n; i++) {
    sum += pixels[i] * pixels[i];
    row[i] = above[i] + sum;
  }
}
