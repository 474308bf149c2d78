// Jumps of every kind, calls, and data that holds addresses.
#include "checksum.h"
#include <stddef.h>

#define APART __attribute__((noinline))

APART void duff(short *to, const short *from, int count) {
  int rounds = (count + 3) / 4;
  switch (count % 4) {
  case 0: do { *to++ += *from++;
  case 3:      *to++ ^= *from++;
  case 2:      *to++ -= *from++;
  case 1:      *to++ |= *from++;
          } while (--rounds > 0);
  }
}

APART int machine(const unsigned char *code, int n) {
  unsigned total = 0;
  for (int i = 0; i < n; i++) switch (code[i] % 23) {
    case 0: continue;
    case 1 ... 4: total += i; break;
    case 5: total *= 3;
    case 7: total ^= 0x55; break;
    case 9: if (total & 1) goto out;
    case 11: case 20: total--; break;
    case 22: return -total;
    default: total += code[i];
  }
  total += 1000;
out:
  return total;
}

APART int search(int n, const int *grid, int *column) {
  for (int row = 0; row < n; row++)
    for (int i = 0; i < n; i++) {
      if (grid[row * n + i] == 7) return *column = i, row;
      if (grid[row * n + i] == 8) break;
    }
  return -1;
}

static int triangle(int n) { return n ? n + triangle(n - 1) % 1000 : 0; }
static int twice(int n) { return 2 * n; }
static int (*volatile table[])(int) = {triangle, twice};

struct node { const struct node *next; char tag; double weight; const char *name; };
extern const struct node ring[];
const struct node ring[] = {{ring + 2, 'a', 0.5, "first\n"}, {ring, 'b', -3, "second" + 2}, {ring + 1, 'c', 1e100, ""}};
int sparse[300] = {[3] = 1, [17] = -4};
struct __attribute__((packed)) { char c; int i; short s; } tight = {1, 2, 3};

APART int scratch(int n, const int *from) {
  unsigned sum = 0;
  for (int size = 1; size <= n; size += 7) {
    int copy[size];
    __builtin_memcpy(copy, from, sizeof copy);
    __builtin_memmove(copy + 1, copy, sizeof copy - sizeof *copy);
    __builtin_memset(copy, size, size);
    sum += copy[size / 2];
  }
  return sum;
}

struct pair { int low, high; };
struct wide { long long low, high; };
struct point { float x, y, z; };
struct big { int cells[9]; };
APART struct pair swap(struct pair p) { return (struct pair){p.high, p.low}; }
APART struct wide widen(struct wide w, signed char by) { return (struct wide){w.high + by, w.low}; }
APART struct point scale(struct point p, float by) { return (struct point){p.z * by, p.x, p.y + by}; }
APART struct big bump(struct big b, unsigned short at) { return b.cells[at % 9]++, b; }

static void exercise(int n) {
  short *to = I16(n);
  if (n) duff(to, I16(n), n);
  RESULT(machine(I8(n), n));
  int *grid = I32_BELOW(n * n, 90);
  RESULT(search(n, grid, I32(1)));
  RESULT(table[n & 1](n));
  const struct node *node = ring;
  for (int i = 0; i < n; i++) node = node->next;
  RESULT(node->weight + node->tag + node->name[0]);
  RESULT(sparse[n] + tight.i + tight.s++);
  RESULT(scratch(n, I32(n)));
  RESULT(swap((struct pair){n, 3}));
  RESULT(widen((struct wide){n, -7}, -n));
  RESULT(scale((struct point){n, 2, 3}, 0.25f));
  struct big original = {{1, 2, n}};
  RESULT(bump(original, n));
  RESULT(original);
}
