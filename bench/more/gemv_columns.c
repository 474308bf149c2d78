// A column-major matrix times a vector: a short inner loop that is entered many times.
// call: gemv_columns(n, F32(n * n), F32(n), F32(n))
// size: 64
void gemv_columns(int n, const float *restrict a, const float *restrict x, float *restrict y) {
  for (int column = 0; column < n; column++, a += n)
    for (int row = 0; row < n; row++) y[row] += a[row] * x[column];
}
