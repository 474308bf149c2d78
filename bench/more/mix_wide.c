// Scrambles 64-bit words in place and returns their checksum. F64 gives the buffer its alignment.
// call: RESULT(mix_wide(n, 88172645463325252, F64(n)))
// size: 512
#include <stdint.h>
uint64_t mix_wide(int n, uint64_t key, uint64_t *words) {
  uint64_t checksum = 0;
  for (int i = 0; i < n; i++) {
    uint64_t v = words[i] + key;
    v = (v ^ v >> 31) * 0x9e3779b97f4a7c15u;
    words[i] = v ^= v >> 29;
    checksum ^= v;
  }
  return checksum;
}
