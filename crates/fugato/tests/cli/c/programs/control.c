// Every statement, with jumps into and out of loops.
#include "emit.h"

static int classify(long long number) {
  int seen = 0;
  switch (number) {
    case -3: seen += 1;
    case 0: seen += 2; __attribute__((fallthrough));
    default: seen += 4; break;
    case 'a' ... 'f': return 100;
    case 1ll << 40: seen = 8;
    case 2: switch (seen) { case 8: seen++; break; default: seen--; }
    case 3:
      int late = 5;
      seen += late;
    case 4:
  }
  return seen;
}

static void copy_by_fours(short *to, const short *from, int count) {
  int rounds = (count + 3) / 4;
  switch (count % 4) {
    case 0: do { *to++ = *from++;
    case 3:      *to++ = *from++;
    case 2:      *to++ = *from++;
    case 1:      *to++ = *from++;
            } while (--rounds > 0);
  }
}

static int two_entries(int steps) {
  int sum = 0;
  if (steps & 1) goto odd;
even:
  sum = sum * 3 + 1;
odd:
  sum ^= steps;
  if (--steps > 0) goto even;
  return sum;
}

static int search(int wanted) {
  int i, j;
  for (i = 0;; i++) {
    if (i == 2) continue;
    j = 0;
    while (1) {
      if (i * j == wanted) goto found;
      if (++j > i) break;
    }
    do {
      if (i & 1) continue;
      wanted++;
    } while (0);
    switch (i) { case 20: return -1; case 5: continue; }
  }
found:
  return i * 100 + j;
}

static unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

#define LARGER(a, b) ({ __auto_type a_ = (a); typeof(b) b_ = (b); a_ > b_ ? a_ : b_; })

static int leaves_an_expression(int limit) {
  int total = 0;
  for (int i = 0; i < 10; i++) total += ({ if (i == limit) break; if (i == 8) return -total; LARGER(i, 3); });
  return total;
}

static int shadows(int x) {
  typedef int T;
  for (T x = 0; x < 2; x++) { T T = x; SHOW(T); }
  { enum { x = 9 }; SHOW(x); }
  static int calls = 3;
  if (x) if (x > 1) calls++; else calls += 10;
  return x + calls;
}

void test(void) {
  long long selectors[] = {-3, 0, 1, 2, 3, 4, 'a', 'f', 'g', 1ll << 40};
  for (int i = 0; i < 10; i++) SHOW(classify(selectors[i]));
  for (int count = 1; count < 7; count++) {
    short from[7] = {1, 2, 3, 4, 5, 6, 7}, to[7] = {0};
    copy_by_fours(to, from, HIDE(int, count));
    SHOW(to[count - 1] + to[count]), SHOW(two_entries(count)), SHOW(search(count * 7)), SHOW(shadows(count % 3));
  }
  SHOW(fibonacci(HIDE(int, 12))), SHOW(leaves_an_expression(HIDE(int, 6))), SHOW(leaves_an_expression(9));
}
