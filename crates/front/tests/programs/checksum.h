// A test program defines exercise(n), which makes buffers with the macros of the benchmark's kernel
// files. checksum(n) runs it and hashes every buffer and every RESULT.
#include <stdint.h>

static _Alignas(64) unsigned char arena[1 << 16];
static unsigned arena_used;
static uint32_t seed;
static uint64_t hash;

static uint32_t next_random(void) {
  seed = seed * 1664525u + 1013904223u;
  return seed ^ seed >> 15;
}

__attribute__((noinline)) static void absorb(const void *start, unsigned size) {
  for (unsigned i = 0; i < size; i++) hash = (hash ^ ((const unsigned char *)start)[i]) * 0x100000001b3u;
}

#define MAKER(NAME, TYPE, VALUE)                                                    \
  __attribute__((noinline, unused)) static void *NAME(int count, uint32_t bound) {  \
    TYPE *buffer = (TYPE *)(arena + arena_used);                                    \
    arena_used += (count * sizeof(TYPE) + 15) & ~15u;                               \
    for (int i = 0; i < count; i++) buffer[i] = VALUE;                              \
    return buffer;                                                                  \
  }
#define INTEGER (bound ? (uint64_t)next_random() * bound >> 32 : next_random())
// Few bits, so that a short sum of products is exact in any order.
#define REAL (((int)(next_random() & 255) - 128) * (1.0f / 128))
MAKER(make_f32, float, REAL)
MAKER(make_f64, double, REAL)
MAKER(make_i8, int8_t, INTEGER)
MAKER(make_i16, int16_t, INTEGER)
MAKER(make_i32, int32_t, INTEGER)

#define F32(count) make_f32(count, 0)
#define F64(count) make_f64(count, 0)
#define I8(count) make_i8(count, 0)
#define I16(count) make_i16(count, 0)
#define I32(count) make_i32(count, 0)
#define I16_BELOW(count, bound) make_i16(count, bound)
#define I32_BELOW(count, bound) make_i32(count, bound)
#define RESULT(...)                    \
  do {                                 \
    __auto_type result = (__VA_ARGS__); \
    absorb(&result, sizeof result);    \
  } while (0)

static void exercise(int n);

uint64_t checksum(int n) {
  seed = n, hash = 1;
  exercise(n);
  absorb(arena, arena_used);
  for (; arena_used; arena_used--) arena[arena_used - 1] = 0;
  return hash;
}
