// A weighted squared distance; the sum may be reassociated.
// call: RESULT(weighted_distance(n, F32(n), F32(n), F32(n)))
// flags: -ffast-math
float weighted_distance(unsigned long n, const float *a, const float *b, const float *weight) {
  float sum = 0;
  for (unsigned long i = 0; i < n; i++) sum += weight[i] * (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}
