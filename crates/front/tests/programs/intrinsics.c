// What clang turns into intrinsics and vector instructions.
#include "checksum.h"

#define APART __attribute__((noinline))
typedef int16_t shorts __attribute__((ext_vector_type(8)));
typedef uint8_t bytes __attribute__((vector_size(8)));
typedef float floats __attribute__((vector_size(16)));
typedef _Bool mask __attribute__((ext_vector_type(8)));

#define OVERFLOWS(TYPE, a, b)                                       \
  do {                                                              \
    TYPE wrapped;                                                   \
    RESULT(__builtin_add_overflow((TYPE)a, (TYPE)b, &wrapped));     \
    RESULT(wrapped);                                                \
    RESULT(__builtin_sub_overflow((TYPE)a, (TYPE)b, &wrapped));     \
    RESULT(wrapped);                                                \
    RESULT(__builtin_mul_overflow((TYPE)a, (TYPE)b, &wrapped));     \
    RESULT(wrapped);                                                \
  } while (0)

APART void integers(uint32_t a, uint32_t b, unsigned amount) {
  OVERFLOWS(int32_t, a, b);
  OVERFLOWS(uint32_t, a, b);
  OVERFLOWS(int32_t, (int32_t)a >> 15, (int32_t)b >> 15);
  OVERFLOWS(uint8_t, a, b % 4);
  RESULT(__builtin_rotateleft32(a, amount) ^ __builtin_rotateright16(b, amount));
  RESULT(a << 5 | b >> 27);
  amount %= 32;
  RESULT(amount ? a << amount | b >> (32 - amount) : a);
  RESULT(amount ? a >> amount | b << (32 - amount) : a);
  RESULT(__builtin_clz(a | 1) + 64 * __builtin_ctzll((uint64_t)b << amount | 1ull << 63) + 4096 * __builtin_popcount(a));
  RESULT(__builtin_bswap32(a) ^ __builtin_bitreverse32(b) ^ __builtin_bswap16(b));
  RESULT((a > b) - (a < b));
  RESULT(((int32_t)a > (int32_t)b) - ((int32_t)a < (int32_t)b));
  RESULT((int)((_BitInt(13))a >> 2) + (unsigned _BitInt(7))b);
}

APART void reals(float x, uint32_t bits) {
  static const uint32_t special[] = {0, 1, 0x7fffff, 0x800000, 0x7f7fffff, 0x7f800000, 0x7f800001, 0x7fc00000};
  union { uint32_t bits; float number; } odd = {special[bits % 8] | (bits & 0x80000000)};
  RESULT(__builtin_isfpclass(odd.number, 0x155) + 2 * __builtin_isfpclass(odd.number, 0x266));
  RESULT(__builtin_isfpclass(odd.number, 0x078) + 2 * __builtin_isfpclass(odd.number, 0x381));
  RESULT((odd.number < x) + 2 * !(odd.number >= x) + 4 * __builtin_islessgreater(odd.number, x));
  RESULT(__builtin_copysignf(__builtin_fabsf(x) + 1, odd.number));
  RESULT(__builtin_fminf(x, 0.3f) - __builtin_fmaxf(x, -0.4f));
  RESULT(__builtin_floorf(x * 8) + 2 * __builtin_ceilf(x * 8) + 4 * __builtin_roundf(x * 8) + __builtin_truncf(x * 3));
  RESULT(__builtin_fmaf(x, 0.1f, __builtin_sqrtf(x + 2)) + __builtin_lroundf(x * 16));
  __fp16 half = x * 0.3f;
  RESULT(half * 3.0f);
  RESULT((uint64_t)((unsigned _BitInt(128))(bits * 0x9e3779b97f4a7c15) * 0xd1342543de82ef95 >> 61));
}

APART void vectors(shorts *a, const shorts *b, floats *f, int lane) {
  RESULT(__builtin_elementwise_add_sat(*a, *b) ^ __builtin_elementwise_sub_sat(*a, *b));
  RESULT(__builtin_elementwise_max(*a, *b) - __builtin_elementwise_abs(*b | 1));
  bytes narrow = __builtin_convertvector(*a, bytes);
  RESULT(__builtin_elementwise_add_sat(narrow, narrow >> 1) - __builtin_elementwise_sub_sat(narrow, (bytes){90, 200}));
  RESULT(__builtin_reduce_add(*a) + __builtin_reduce_min(*b) + __builtin_reduce_max(narrow) + __builtin_reduce_xor(*b));
  RESULT(__builtin_shufflevector(*a, *b, 15, 0, 3, 8));
  RESULT(*f * (floats){1, 2, 3, 4} + (*f)[lane & 3]);
  mask chosen = __builtin_convertvector(*a > *b, mask);
  RESULT(__builtin_bit_cast(uint8_t, chosen));
  __builtin_masked_store(chosen, __builtin_masked_load(~chosen, (const int16_t *)b, *a + 1) - 2, (int16_t *)a);
  (*a)[lane & 7] = lane;
}

APART int loops(int n, const int8_t *restrict x, int *restrict y, const int *order) {
  int sum = 0, least = 1 << 30, last = -1;
#pragma clang loop vectorize(assume_safety)
  for (int i = 0; i < n; i++) y[order[i] * n + i] += x[n - 1 - i];
#pragma clang loop vectorize(enable) vectorize_predicate(enable)
  for (int i = 0; i < n; i++) sum += x[i] * x[i];
#pragma unroll 3
  for (int i = 0; i < n; i++) least = y[i] < least ? y[i] : least;
  for (int i = 0; i < n; i++) last = x[i] > 100 ? i : last;
  return sum + least + last;
}

static void exercise(int n) {
  uint32_t *numbers = I32(3 * n);
  float *fractions = F32(n);
  for (int i = 0; i < n; i++) {
    integers(numbers[i], numbers[n + i], i ? numbers[2 * n + i] : 0);
    reals(fractions[i], numbers[i]);
  }
  shorts *a = I16(8), *b = I16(8);
  vectors(a, b, F32(4), n);
  int8_t *x = I8(n);
  int *y = I32_BELOW(2 * n, 1000);
  RESULT(loops(n, x, y, I32_BELOW(n, 2)));
}
