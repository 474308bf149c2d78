// A cipher round by table: four look-ups a word, mixed with a key.
// call: table_round(n, I32(n), I32(1024), I32(n))
// size: 512
#include <stdint.h>
void table_round(long n, uint32_t *restrict state, const uint32_t (*restrict table)[256], const uint32_t *restrict key) {
  for (long i = 0; i < n; i++) {
    uint32_t word = state[i];
    state[i] = key[i] ^ table[0][word & 255] ^ table[1][word >> 8 & 255] ^ table[2][word >> 16 & 255] ^
               table[3][word >> 24];
  }
}
