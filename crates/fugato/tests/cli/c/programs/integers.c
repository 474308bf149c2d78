// Literals, promotions, conversions and every operator, on each pair of integer types.
#include <limits.h>
#include <stdbool.h>

#include "emit.h"

#define OPERATORS(A, B) \
  { \
    A a = HIDE(A, (A)-93); \
    B b = HIDE(B, 5); \
    SHOW(TYPE(a + b)), SHOW(TYPE(a << b)), SHOW(TYPE(1 ? a : b)), SHOW(TYPE(a < b)); \
    SHOW(a + b), SHOW(a - b), SHOW(a * b), SHOW(a / b), SHOW(a % b), SHOW(a >> b), SHOW(a & b | a ^ 9); \
    SHOW(a < b), SHOW(a >= b), SHOW(a == (B)a), SHOW((B)a); \
    SHOW(a /= b), SHOW(a -= 100), SHOW(a >>= b), SHOW(b--), SHOW(--b); \
  }
#define ROW(name, A) \
  static void name(void) { \
    OPERATORS(A, signed char) OPERATORS(A, unsigned short) OPERATORS(A, unsigned) OPERATORS(A, long) \
    OPERATORS(A, unsigned long long) \
  }
ROW(chars, char) ROW(shorts, short) ROW(ints, int) ROW(words, unsigned) ROW(doublewords, long long)

static void literals(void) {
  SHOW(TYPE(2147483647)), SHOW(TYPE(2147483648)), SHOW(TYPE(0x80000000)), SHOW(TYPE(0x100000000));
  SHOW(TYPE(1u)), SHOW(TYPE(1l)), SHOW(TYPE(1LLu)), SHOW(TYPE(0xffffffffffffffff)), SHOW(TYPE(4294967296u));
  SHOW(0777), SHOW(0b1011), SHOW(0xE + 1), SHOW(TYPE('a')), SHOW(TYPE(L'a')), SHOW(TYPE(u'a'));
  SHOW('\377'), SHOW('\x41'), SHOW('\''), SHOW('\e'), SHOW('\0'), SHOW('ab'), SHOW(L'é'), SHOW(U'\U0001F600');
  SHOW(CHAR_MIN), SHOW(LONG_MIN), SHOW(ULONG_MAX), SHOW(SIZE_MAX), SHOW(INT64_MIN), SHOW(PTRDIFF_MIN);
  SHOW(TYPE((int64_t)0)), SHOW(TYPE(UINT64_C(1))), SHOW(TYPE(sizeof 0)), SHOW(TYPE((char *)0 - (char *)0));
}

static void booleans(void) {
  bool flag = HIDE(int, 256), flags[2] = {0.5, NULL};
  SHOW(flag), SHOW(flag++), SHOW(flag), SHOW(--flag), SHOW(--flag), SHOW(~flag), SHOW(flag += 2), SHOW(flag &= 2);
  SHOW_BYTES(flags);
  SHOW((bool)&flag), SHOW(!flags[0]), SHOW(!!HIDE(long long, 1ll << 40)), SHOW(-true);
}

enum small { LOW, MIDDLE = 7, HIGH };
enum negative { BELOW = -200, NEXT, TWICE = 2 * NEXT };
enum wide { BIG = 0x80000000 };
enum __attribute__((packed)) packed { ONE = 1, MANY = 300 };

static void enumerations(void) {
  SHOW(HIGH), SHOW(TWICE), SHOW(BIG), SHOW(TYPE(LOW)), SHOW(TYPE(BIG));
  SHOW(sizeof(enum small)), SHOW(sizeof(enum negative)), SHOW(sizeof(enum wide)), SHOW(sizeof(enum packed));
  SHOW((enum small)-1 < 0), SHOW((enum negative)-1 < 0);
}

static int counter;
static int bump(void) { return counter += 10; }

static void order(void) {
  SHOW(0 && bump()), SHOW(1 || bump()), SHOW(bump() && !bump() || counter);
  counter += bump();
  SHOW(counter), SHOW(sizeof bump()), SHOW((bump(), counter)), SHOW(bump() ?: 5), SHOW(0 ?: 6), SHOW(counter);
  int values[3] = {0}, *cursor = values;
  *cursor++ += 4, *cursor++ -= 2;
  SHOW_BYTES(values);
}

void test(void) {
  chars(), shorts(), ints(), words(), doublewords(), literals(), booleans(), enumerations(), order();
#ifdef __SIZEOF_INT128__
  unsigned __int128 product = (__uint128_t)HIDE(uint64_t, -3) * HIDE(uint64_t, -5);
  SHOW(product), SHOW(product >> 64), SHOW((__int128)product >> 100), SHOW(_Alignof(__int128));
#endif
}
