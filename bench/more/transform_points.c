// An affine map of packed three-dimensional points, in place.
// call: transform_points(n, F32(12), F32(3 * n))
// size: 512
void transform_points(int n, const float *restrict m, float *restrict p) {
  for (; n > 0; n--, p += 3) {
    float x = p[0], y = p[1], z = p[2];
    p[0] = m[0] * x + m[1] * y + m[2] * z + m[3];
    p[1] = m[4] * x + m[5] * y + m[6] * z + m[7];
    p[2] = m[8] * x + m[9] * y + m[10] * z + m[11];
  }
}
