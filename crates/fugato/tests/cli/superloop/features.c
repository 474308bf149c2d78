// One region for each thing that a region may hold. `main` prints a sum of what each leaves.
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef SIZE
#define SIZE 70
#endif
#define TAPS 3
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define AT(row, column) grid[(row) * n + (column)]

typedef double real;
struct point { real x, y; };

static real first[SIZE][SIZE], second[SIZE][SIZE], third[SIZE][SIZE], line[SIZE], gain = 1.5;
static struct point points[SIZE][SIZE];

static inline real square(real x) { return x * x; }

static void globals_and_macros(void) {
  for (int j = 0; j < SIZE - TAPS; j++)
    for (int i = 0; i < SIZE; i++)
      for (int t = 0; t < TAPS; t++) third[i][j] += first[i][j + t] * line[t] * gain;
}

static void flat_and_unsigned(size_t n, const real *in, real *grid) {
  for (size_t j = 1; j < n; j++)
    for (size_t i = 0; i != n; ++i) {
      const size_t mirror = n - 1 - j;
      AT(i, j) = AT(i, j - 1) / 2 + in[i * n + mirror];
    }
}

static void downward_and_strided(int n, real a[n][n]) {
  for (int j = n - 1; j >= 0; j -= 2)
    for (int i = n - 2; i >= 0; i--) a[i][j] -= a[i + 1][j] / (i + j + 1);
}

static void conditions(int n, int band, real a[restrict n][n], real b[restrict n][n]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < MIN(n, j + band); i++) {
      if (i % 2 == 0 && i != j) a[i][j] += b[i][j];
      else a[i][j] = b[i][j] > 0.5 ? sqrt(b[i][j]) : square(b[i][j]);
      if (a[i][j] > 1) a[i][j] = 1;
    }
}

static int temporaries_and_counters(int n, real a[n][n], real *sums) {
  int i, j = -1;
  real sum;
  for (i = 0; i < n; i++) {
    sum = 0;
    for (j = 0; j < n; j++) {
      real scaled = a[j][i] * gain;
      sum += scaled * scaled;
    }
    sums[i] = sum;
  }
  return i * 1000 + j;
}

static void members(int n) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) points[i][j].x += points[i][j].y * first[i][j];
}

static void show(const char *name) {
  real sum = gain;
  for (int at = SIZE * SIZE; at--;) {
    int i = at / SIZE, j = at % SIZE;
    sum = sum * 0.999 + first[i][j] + second[i][j] * 3 + third[i][j] * 5 + line[j] * 7 + points[i][j].x;
  }
  printf("%s %a\n", name, sum);
}

int main(void) {
  for (int at = SIZE * SIZE; at--;) {
    int i = at / SIZE, j = at % SIZE;
    first[i][j] = line[j] = rand() % 97 / 97.0, second[i][j] = points[i][j].y = rand() % 89 / 89.0;
  }
  globals_and_macros(), show("globals");
  flat_and_unsigned(SIZE, (real *)first, (real *)third), show("flat");
  flat_and_unsigned(SIZE - 1, (real *)third + 5, (real *)third), show("overlapping");
  downward_and_strided(SIZE, second), show("downward");
  conditions(SIZE, 9, third, first), show("conditions");
  printf("%d\n", temporaries_and_counters(SIZE, second, line)), show("temporaries");
  printf("%d\n", temporaries_and_counters(SIZE, second, second[3])), show("overlapping");
  members(SIZE), show("members");
  return 0;
}
