// A scaled sum whose strides are known only at run time, without restrict.
// call: strided_axpy(n, 1.25f, F32(3 * n), 3, F32(2 * n), 2)
// call: float *p = F32(2 * n + 2); strided_axpy(n, 1.25f, p, 2, p + 2, 2)
// call: float *p = F32(3 * n + 1); strided_axpy(n, 0.25f, p, 1, p + 3 * n, -3)
// call: strided_axpy(n, 1.25f, F32(n), 1, F32(1), 0)
void strided_axpy(int n, float a, const float *x, int x_stride, float *y, int y_stride) {
  for (int i = 0; i < n; i++, x += x_stride, y += y_stride) *y += a * *x;
}
