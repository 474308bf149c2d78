// Maps 12-bit samples through a table, interpolating between its entries.
// call: tone_curve(n, I16_BELOW(n, 4096), I16(257), I16(n))
#include <stddef.h>
#include <stdint.h>
void tone_curve(size_t n, const uint16_t *restrict in, const uint16_t *restrict curve, uint16_t *restrict out) {
  for (size_t i = 0; i < n; i++) {
    unsigned knot = in[i] >> 4, fraction = in[i] & 15;
    out[i] = (curve[knot] * (16 - fraction) + curve[knot + 1] * fraction) >> 4;
  }
}
