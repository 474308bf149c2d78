// Blends one 8-bit plane over another in place, dividing by 255 with shifts.
// call: alpha_blend(n, I8(n), I8(n), I8(n))
// size: 2048
#include <stdint.h>
void alpha_blend(unsigned n, uint8_t *restrict back, const uint8_t *restrict front, const uint8_t *restrict alpha) {
  for (unsigned i = 0; i < n; i++) {
    uint16_t mixed = front[i] * alpha[i] + back[i] * (255 - alpha[i]) + 128;
    back[i] = (mixed + (mixed >> 8)) >> 8;
  }
}
