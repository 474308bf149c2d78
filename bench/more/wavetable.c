// An oscillator: a phase accumulator indexes a table, and an envelope scales the result.
// call: RESULT(wavetable(n, 39370533, F32(257), F32(n), F32(n)))
#include <stdint.h>
uint32_t wavetable(int n, uint32_t step, const float *restrict table, const float *restrict envelope,
                   float *restrict out) {
  uint32_t phase = 0;
  for (int i = 0; i < n; i++, phase += step) {
    const float *at = table + (phase >> 24);
    float fraction = (float)(phase & 0xffffff) * 0x1p-24f;
    out[i] = envelope[i] * (at[0] + fraction * (at[1] - at[0]));
  }
  return phase;
}
