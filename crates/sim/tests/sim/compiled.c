// Each function leans on one thing that a linker or a run-time library supplies.
typedef long long wide;
#define APART __attribute__((noinline))

static const short primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
static const char *const words[] = {"one", "three", "seventeen"};
int calls = 100;
static int history[64];

int prime(int n) { return primes[n]; }
int letter(int word, int at) { return words[word][at]; }
int remember(int n) { return history[n & 63] += ++calls; }
APART int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int choose(int n, int x) {
  switch (n) {
    case 0: return x + 1;
    case 1: return x * x;
    case 2: return fibonacci(x) + 1;
    case 3: return x << 4;
    case 4: return x ^ 5;
    case 5: return 7 - x;
    case 6: return x / 3;
    case 7: return x | 64;
    case 8: return primes[x & 7];
    case 9: return x * 11;
    case 10: return x & 3;
    case 11: return ~x;
    default: return -1;
  }
}

int (*actions[])(int) = {prime, fibonacci};
int indirect(int which, int n) { return actions[which](n) + 1; }

// Enough values live across calls that they are saved by a routine, where there is one.
int keep(int a, int b, int c, int d, int e, int f) {
  return fibonacci(a) * b + fibonacci(b) * c + fibonacci(c) * d + fibonacci(d) * e + fibonacci(e) * f + a;
}
int keep_then_jump(int a, int b, int c, int d, int e, int f) { return fibonacci(keep(a, b, c, d, e, f) % 7 + a + b + c - d + e - f); }

wide many(int a, wide b, int c, wide d, signed char e, wide f, int g, int h, int i, wide j, int k) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k;
}

double mixed(float a, int b, double c, float d, double e, double f, double g, double h, double i, float j, double k) {
  return a / d + b * c + e - f + g / h + i * j + __builtin_sqrt(k);
}

wide divide(int a, int b, wide c, wide d) {
  return a / b + 10 * (b % a) + (unsigned)a / b + (unsigned)a % (b + 1) + c / d + d % a + (unsigned long long)c % d;
}

int shuffle(int n) {
  char from[300], to[300];
  __builtin_memset(from, 5, n);
  from[1] = 9;
  __builtin_memcpy(to, from, n);
  __builtin_memmove(to + 1, to, n - 1);
  return to[2] * 100 + to[n - 1] * 10 + (__builtin_memcmp(to, from, n) < 0);
}
