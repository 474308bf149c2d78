// Solves an upper bidiagonal system from its last row: a downward recurrence in double precision.
// call: back_substitute(n, F64(n), F64(n), F64(n))
// size: 512
#include <stddef.h>
void back_substitute(size_t n, const double *restrict upper, const double *restrict inverse, double *restrict x) {
  double next = 0;
  for (size_t i = n; i-- > 0;) x[i] = next = x[i] * inverse[i] - (upper[i] * inverse[i]) * next;
}
