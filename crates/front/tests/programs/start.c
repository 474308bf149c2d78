// Writes checksum(n) for each of SIZES to standard output, without a C library.
#include <stdint.h>

uint64_t checksum(int n);

static void system_call(long number, long first, const void *second, long third) {
#ifdef __hexagon__
  register long r6 asm("r6") = number, r0 asm("r0") = first, r1 asm("r1") = (long)second, r2 asm("r2") = third;
  asm volatile("trap0(#1)" : "+r"(r0) : "r"(r6), "r"(r1), "r"(r2) : "memory");
#else
  register long x8 asm("x8") = number, x0 asm("x0") = first, x1 asm("x1") = (long)second, x2 asm("x2") = third;
  asm volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
#endif
}

enum { WRITE = 64, EXIT = 93 };

void _start(void) {
  static const int sizes[] = {SIZES};
  for (unsigned i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    uint64_t sum = checksum(sizes[i]);
    system_call(WRITE, 1, &sum, sizeof sum);
  }
  system_call(EXIT, 0, 0, 0);
}
