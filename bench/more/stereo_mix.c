// Pans a mono signal into interleaved 16-bit stereo in place, with saturation.
// call: stereo_mix(n, I16(n), 23170, 12540, I16(2 * n))
#include <stdint.h>
static inline int16_t clip(int32_t v) { return v > INT16_MAX ? INT16_MAX : v < INT16_MIN ? INT16_MIN : v; }
void stereo_mix(int n, const int16_t *restrict mono, int16_t left, int16_t right, int16_t *restrict bus) {
  for (int i = 0; i < n; i++, bus += 2) {
    bus[0] = clip(bus[0] + (mono[i] * left >> 15));
    bus[1] = clip(bus[1] + (mono[i] * right >> 15));
  }
}
