// Floating point: literals, conversions, comparisons, and the library functions that are single operations.
#include <float.h>

#include "emit.h"

static const float third = 1.0f / 3, table[] = {1e-45f, 0x1.8p1, -0.0, 16777217, FLT_MAX, .5e+1f, 2.5L};
static const double rounded[] = {0.1, 1e23, DBL_MIN, DBL_EPSILON, 1 / 3., (float)0.1, 9007199254740993, __builtin_inf()};

static void compare(float a, float b) {
  SHOW(a < b), SHOW(a <= b), SHOW(a > b), SHOW(a >= b), SHOW(a == b), SHOW(a != b), SHOW(!a), SHOW(a ? 1 : 2);
  SHOW(__builtin_isnan(a)), SHOW(!!__builtin_isinf(a)), SHOW(__builtin_isfinite(a)), SHOW(__builtin_isnormal(a));
  SHOW(__builtin_fpclassify(1, 2, 3, 4, 5, a)), SHOW(__builtin_isinf_sign(a));
  SHOW(!!__builtin_signbit(a)), SHOW(__builtin_isunordered(a, b)), SHOW(__builtin_islessgreater(a, b));
}

void test(void) {
  SHOW_BYTES(table), SHOW_BYTES(rounded), SHOW_FLOAT(third);
  float x = HIDE(float, -2.75f), specials[] = {-0.0f, 1e-40f, 3, -__builtin_inff(), __builtin_nanf("")};
  for (int i = 0; i < 5; i++) compare(specials[i], 3);
  SHOW((int)x), SHOW((unsigned char)-x), SHOW((long long)(x * 1e10f)), SHOW((uint64_t)(x * -4e18f));
  SHOW_FLOAT(HIDE(unsigned, -1)), SHOW_FLOAT(HIDE(int64_t, -12345678901)), SHOW_DOUBLE(HIDE(uint64_t, -1));
  SHOW_FLOAT(x * third + 1), SHOW_DOUBLE(x + 0.1), SHOW_FLOAT(-x), SHOW_FLOAT(x++), SHOW_FLOAT(x -= 0.1);
  SHOW(TYPE(x + 1ll)), SHOW(TYPE(x + 1.)), SHOW(TYPE(1 ? 1 : x));
  int whole = 7;
  whole *= 1.5f;
  SHOW(whole), SHOW_FLOAT(__builtin_fabsf(x)), SHOW_FLOAT(__builtin_copysignf(2, x));
#ifdef __aarch64__
  // Hexagon calls a library for these.
  double y = HIDE(double, 2.5);
  SHOW_DOUBLE(y * y / 7), SHOW_FLOAT(1 / x), SHOW_DOUBLE(__builtin_floor(-y)), SHOW_DOUBLE(__builtin_round(y));
  SHOW_DOUBLE(__builtin_rint(y)), SHOW_DOUBLE(__builtin_sqrt(y)), SHOW_DOUBLE(__builtin_fma(y, 0.1, -0.25));
  SHOW_FLOAT(__builtin_fminf(x, specials[4]));
  _Float16 half = HIDE(_Float16, 0.1f16), halves[] = {half * half + 1, 65504, y};
  __fp16 stored = half;
  SHOW_BYTES(halves), SHOW(sizeof(half + 1)), SHOW(sizeof(stored + stored)), SHOW_FLOAT(stored * stored);
#endif
}
