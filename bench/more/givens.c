// A plane rotation of two vectors in place, in double precision.
// call: givens(n, 0.8, 0.6, F64(n), F64(n))
// size: 512
void givens(long n, double c, double s, double *restrict x, double *restrict y) {
  for (long i = 0; i < n; i++) {
    double first = x[i], second = y[i];
    x[i] = c * first + s * second;
    y[i] = c * second - s * first;
  }
}
