// An add-rotate-xor quarter round on each column of four rows, in place.
// call: quarter_round(n, I32(n), I32(n), I32(n), I32(n))
// size: 512
#include <stdint.h>
static inline uint32_t rotate(uint32_t v, int bits) { return v << bits | v >> (32 - bits); }
void quarter_round(unsigned n, uint32_t *restrict a, uint32_t *restrict b, uint32_t *restrict c, uint32_t *restrict d) {
  for (unsigned i = 0; i < n; i++) {
    a[i] += b[i], d[i] = rotate(d[i] ^ a[i], 16);
    c[i] += d[i], b[i] = rotate(b[i] ^ c[i], 12);
    a[i] += b[i], d[i] = rotate(d[i] ^ a[i], 8);
    c[i] += d[i], b[i] = rotate(b[i] ^ c[i], 7);
  }
}
