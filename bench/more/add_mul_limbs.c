// The inner loop of a long multiplication: adds a multiple of one number to another.
// call: RESULT(add_mul_limbs(n, I32(n), I32(n), 2654435761u))
#include <stddef.h>
#include <stdint.h>
uint32_t add_mul_limbs(size_t n, uint32_t *restrict sum, const uint32_t *restrict limbs, uint32_t factor) {
  uint64_t carry = 0;
  while (n--) {
    carry += (uint64_t)*limbs++ * factor + *sum;
    *sum++ = carry;
    carry >>= 32;
  }
  return carry;
}
