// What a test program needs under QEMU, where there is no C library.
#include <stddef.h>
#include <stdint.h>

#ifdef __hexagon__
__asm__(".globl _start, system_call\n_start: r29 = and(r29,#-8)\n call start\n"
        "system_call: r6 = r3\n trap0(#1)\n jumpr r31");
#else
__asm__(".globl _start, system_call\n_start: bl start\n"
        "system_call: mov x8, x3\n svc #0\n ret");
#endif

enum { WRITE = 64, EXIT = 93 };
void system_call(long first, const void *second, long third, long number);
void test(void);

void start(void) {
  test();
  system_call(0, 0, 0, EXIT);
}

void emit(int line, long long value) { system_call(1, (long long[]){line, value}, 16, WRITE); }

void *memset(void *to, int byte, size_t count) {
  while (count--) ((char *)to)[count] = byte;
  return to;
}

void *memmove(void *to, const void *from, size_t count) {
  for (size_t step = 0; step < count; step++) {
    size_t index = to < from ? step : count - 1 - step;
    ((char *)to)[index] = ((const char *)from)[index];
  }
  return to;
}

void *memcpy(void *to, const void *from, size_t count) { return memmove(to, from, count); }

#ifdef __hexagon__
void __hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void *to, const void *from, size_t count) {
  memmove(to, from, count);
}

uint64_t __hexagon_udivdi3(uint64_t dividend, uint64_t divisor) {
  uint64_t quotient = 0;
  for (int bit = 63; bit >= 0; bit--)
    if (dividend >> bit >= divisor) dividend -= divisor << bit, quotient |= 1ull << bit;
  return quotient;
}

int64_t __hexagon_divdi3(int64_t a, int64_t b) {
  uint64_t quotient = __hexagon_udivdi3(a < 0 ? -(uint64_t)a : a, b < 0 ? -(uint64_t)b : b);
  return (a < 0) != (b < 0) ? -quotient : quotient;
}

uint64_t __hexagon_umoddi3(uint64_t a, uint64_t b) { return a - b * __hexagon_udivdi3(a, b); }
int64_t __hexagon_moddi3(int64_t a, int64_t b) { return a - b * __hexagon_divdi3(a, b); }
uint32_t __hexagon_udivsi3(uint32_t a, uint32_t b) { return __hexagon_udivdi3(a, b); }
uint32_t __hexagon_umodsi3(uint32_t a, uint32_t b) { return __hexagon_umoddi3(a, b); }
int32_t __hexagon_divsi3(int32_t a, int32_t b) { return __hexagon_divdi3(a, b); }
int32_t __hexagon_modsi3(int32_t a, int32_t b) { return __hexagon_moddi3(a, b); }
#endif
