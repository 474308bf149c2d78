// Each program defines `test`, which reports what it computes through `emit`.
#include <stddef.h>
#include <stdint.h>

void emit(int line, long long value);
#define SHOW(...) emit(__LINE__, (long long)(__VA_ARGS__))
#define SHOW_BYTES(object) show_bytes(__LINE__, &(object), sizeof(object))
#define SHOW_FLOAT(...) SHOW((union { float value; uint32_t bits; }){__VA_ARGS__}.bits)
#define SHOW_DOUBLE(...) SHOW((union { double value; uint64_t bits; }){__VA_ARGS__}.bits)

// Tells the arithmetic types apart.
#define TYPE(...) \
  _Generic((__VA_ARGS__), _Bool: 1, char: 2, signed char: 3, unsigned char: 4, short: 5, unsigned short: 6, int: 7, \
           unsigned: 8, long: 9, unsigned long: 10, long long: 11, unsigned long long: 12, float: 13, double: 14, \
           default: 0)

// A value that no optimizer knows.
#define HIDE(type, value) (*(volatile type *)&(volatile type){value})

static inline void show_bytes(int line, const void *object, size_t size) {
  for (const unsigned char *byte = object; size--; byte++) emit(line, *byte);
}
