// Three-tap median filter.
// call: median_row(n, I16(n + 2), I16(n))
// size: 2048
#include <stdint.h>
static inline int16_t lesser(int16_t a, int16_t b) { return a < b ? a : b; }
static inline int16_t greater(int16_t a, int16_t b) { return a > b ? a : b; }
void median_row(int n, const int16_t *restrict x, int16_t *restrict y) {
  for (int i = 0; i < n; i++) y[i] = greater(lesser(x[i], x[i + 1]), lesser(greater(x[i], x[i + 1]), x[i + 2]));
}
