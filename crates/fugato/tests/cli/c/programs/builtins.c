// Built-in functions, selections and complex numbers.
#include "emit.h"

static void bits(uint64_t x) {
  SHOW(__builtin_clzll(x)), SHOW(__builtin_ctzll(x)), SHOW(__builtin_popcount(x)), SHOW(__builtin_parityl(x));
  SHOW(__builtin_ffs(x)), SHOW(__builtin_clrsb(x)), SHOW(__builtin_clrsbll(~x)), SHOW(__builtin_abs((short)x));
  SHOW(__builtin_bswap16(x)), SHOW(__builtin_bswap64(x)), SHOW(__builtin_bitreverse32(x));
  SHOW(__builtin_rotateleft32(x, 37)), SHOW(__builtin_rotateright8(x, 3)), SHOW(__builtin_expect(x > 9, 0));
}

static void overflows(int a, unsigned b) {
  int sum;
  unsigned char small;
  unsigned long long wide;
  SHOW(__builtin_sadd_overflow(a, a, &sum)), SHOW(sum), SHOW(__builtin_sub_overflow(b, a, &small)), SHOW(small);
  SHOW(__builtin_mul_overflow(a, b, &sum)), SHOW(sum), SHOW(__builtin_add_overflow(a, b, &wide)), SHOW(wide);
  SHOW(__builtin_umulll_overflow(wide, b * 3ull, &wide)), SHOW(wide);
}

_Static_assert(__builtin_types_compatible_p(const int, signed) && !__builtin_types_compatible_p(char *, const char *));
_Static_assert(sizeof(__builtin_choose_expr(1, (char)0, 1.0)) == 1 && __builtin_constant_p(2 + __builtin_clz(1)), "");

__attribute__((noinline)) float _Complex turned(float _Complex z, float by) { return z * 1.0if * by; }
static const float _Complex unit = 0.5f - 2.0if;

static void complex_numbers(float x) {
  float _Complex z = __builtin_complex(x, 2.0f), results[] = {z + unit, z - 1, 1 - z, -z, ~z, turned(z, 3), x};
  SHOW_BYTES(results), SHOW(z == x), SHOW(z != unit), SHOW(!z), SHOW((int)z), SHOW(sizeof(z + 1.0));
  __imag__ z += 1, __real__ results[0] = 8, z += 2;
  SHOW_FLOAT(__real__ z), SHOW_FLOAT(__builtin_cimagf(z)), SHOW_BYTES(results[0]);
  // Exact, so that every formula gives the same.
  float _Complex product = z * unit;
  SHOW_BYTES(product);
#ifdef __aarch64__
  double _Complex quotients[] = {z / (2 + 2.0i), z / 4.0i, z / 2, 5 / (1 - 2.0i)};
  SHOW_BYTES(quotients);
#endif
}

void test(void) {
  bits(HIDE(uint64_t, 0x0012345600000000)), bits(HIDE(uint64_t, 0xf0e0d0c0b0a09088));
  overflows(HIDE(int, 5), 9), overflows(HIDE(int, -2000000000), 4000000000);
  SHOW(__builtin_bit_cast(int, HIDE(float, 1))), SHOW(_Generic("text", char *: 1, default: 2));
  SHOW(_Generic(test, void (*)(void): 1, default: 2)), SHOW(__builtin_constant_p(HIDE(int, 1)));
  complex_numbers(HIDE(float, 1.5f));
}
