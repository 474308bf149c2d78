// Pointers, arrays of variable length, declarators, and functions of all kinds.
#include <stdarg.h>

#include "emit.h"

static void fill(int rows, int columns, int grid[restrict static rows][columns + 1]) {
  columns = 0;
  for (int i = 0; i < rows; i++)
    for (size_t j = 0; j < sizeof *grid / sizeof **grid; j++) grid[i][j] = i * 10 + j;
}

static void variable_lengths(int n) {
  typedef int row[n + 1];
  row grid[n++], *last = &grid[2];
  fill(3, 3, grid);
  SHOW(sizeof grid), SHOW(sizeof(row)), SHOW(last - grid), SHOW((*--last)[2]), SHOW(last[1][3]), SHOW(sizeof(char[n][2][n]));
  SHOW(((int (*)[n - 2])grid)[3][1]), SHOW(sizeof *last++), SHOW(last - grid);
  typeof(grid[0]) copy;
  SHOW(sizeof copy), SHOW(sizeof(typeof(row[2]))), SHOW(sizeof(typeof(size_t)));
}

// Without freeing on each way out, this would take hundreds of megabytes of stack.
static int frees_its_arrays(int size) {
  int sum = 0, rounds = 0;
  for (int i = 0; i < 300; i++) {
    volatile char scratch[size];
    scratch[size - 1] = i;
    if (i & 1) continue;
    sum += scratch[size - 1];
  }
again:;
  volatile char scratch[size];
  scratch[0] = 1;
  if ((rounds += scratch[0]) < 300) goto again;
  return sum;
}

static int add(int a, int b) { return a + b; }
static int subtract(int a, int b) { return a - b; }
static int (*choose(int which))(int, int) {
  static int (*const table[])(int, int) = {add, subtract};
  return table[which];
}
static int apply(int operation(int, int), int x) { return (**operation)(x, 3); }

static int old_style(a, b, c) char a; float b; int *c; { return a + (int)b + *c; }
int unprototyped();
inline int inlined(int x) { return x + 1; }
extern int inlined(int);
int renamed(int) __asm__("other_name");
int other_name(int x) { return -x; }
static int ignores_the_rest(int first, ...) { return first; }

static void walks(int *begin, int *end) {
  for (int *p = end; p-- != begin;) SHOW(*p);
  unsigned char index = HIDE(int, 255);
  SHOW((end - 255)[index - 1]), SHOW(2[begin]), SHOW(*(1 + begin)), SHOW(end[-1]), SHOW(*(end - 2u)), SHOW(begin - end);
  SHOW(begin < end), SHOW(begin == NULL), SHOW((void *)end - (void *)begin), SHOW(*(int *)((uintptr_t)begin + 4));
  SHOW(*(HIDE(int, 1) ? begin : 0)), SHOW(sizeof *(1 ? begin : NULL));
}

void test(void) {
  variable_lengths(HIDE(int, 3));
  SHOW(frees_its_arrays(HIDE(int, 1 << 20)));
  int values[4] = {4, 5, 6, 7}, *(*pointers)[2] = &(int *[]){values, values + 3};
  walks(values, (&values)[1]);
  SHOW(*(*pointers)[1]), SHOW(choose(HIDE(int, 1))(9, 2)), SHOW(apply(choose(0), 1)), SHOW(choose(0) == add);
  SHOW(old_style(300, 2.5f, values)), SHOW(unprototyped(6)), SHOW(inlined(1)), SHOW(renamed(4));
  SHOW(ignores_the_rest(8, 1.5f, values));
  char *scratch = __builtin_alloca(HIDE(int, 9));
  __builtin_memset(scratch, 0x161, 9);
  SHOW(*(char *)__builtin_memcpy(scratch + 1, "xyz", 3));
  __builtin_memmove(scratch + 2, scratch, 5);
  show_bytes(__LINE__, scratch, 9);
}

int unprototyped(int x) { return x * x; }
