// Calls each function of NESTS at several sizes, once with buffers that overlap, and prints a sum of all that it leaves.
#include <stdio.h>

enum { SIDE = 320, AREA = SIDE * SIDE };
static unsigned memory[4 * AREA];

int main(void) {
  unsigned (*const nests[])(int, int, unsigned[][SIDE], unsigned[][SIDE], unsigned *, unsigned *, int) = {NESTS};
  static const int cases[][4] = {{0, 3, AREA, 70}, {1, 1, AREA, 70}, {7, 5, AREA, 7}, {53, 61, AREA, 70},
                                 {66, 9, AREA, 66}, {13, 14, SIDE, 70}, {20, 20, AREA, 4}};
  for (unsigned nest = 0; nest < sizeof nests / sizeof *nests; nest++)
    for (unsigned at = 0; at < sizeof cases / sizeof *cases; at++) {
      const int *own = cases[at];
      for (unsigned word = 0; word < 4 * AREA; word++) memory[word] = word * 2654435761u >> 7;
      unsigned sum = nests[nest](own[0], own[1], (void *)memory, (void *)(memory + own[2]), memory + 2 * AREA,
                                 memory + 3 * AREA, own[3]);
      for (unsigned word = 0; word < 4 * AREA; word++) sum += memory[word] * (2 * word + 1);
      printf("nest %u, case %u: %u\n", nest, at, sum);
    }
  return 0;
}
