// A symmetric five-tap filter that keeps every third sample.
// call: decimate(n, F32(3 * n + 2), F32(n))
// size: 512
void decimate(unsigned n, const float *restrict x, float *restrict y) {
  for (; n; n--, x += 3) *y++ = 0.1f * (x[0] + x[4]) + 0.25f * (x[1] + x[3]) + 0.3f * x[2];
}
