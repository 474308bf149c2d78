// The layout of structs, unions and bit-fields, and passing them by value.
#include <stdalign.h>

#include "emit.h"

#define LAYOUT(type) SHOW(sizeof(type)), SHOW(alignof(type))

struct mixed { char a; long long b; short c[3]; struct { int d; union { float e; char f[5]; }; }; };
struct __attribute__((packed)) tight { char a; int b; short c[2]; struct { int d, e; } inner; };
struct spaced { char a; alignas(16) char b; int c __attribute__((packed)); alignas(long) char d; } __attribute__((aligned(32)));
struct flexible { char count; int items[]; };
struct bits { unsigned a : 3; int b : 7; _Bool c : 1; unsigned : 0; long long d : 40; char e; unsigned f : 9, g : 32; };
struct gaps { char a; int : 3; char b : 6; short c : 12; long long : 0; char d; };
struct __attribute__((packed)) tight_bits { char a : 3; unsigned b : 30; uint64_t c : 64; };
union overlay { unsigned low : 4; short whole; };
#pragma pack(push, 2)
struct pragma_packed { char a; int b; long long c : 33; char d; };
#pragma pack(pop)
typedef int loose_int __attribute__((aligned(1)));
struct loose { char a; loose_int b; };

static void layouts(void) {
  LAYOUT(struct mixed), LAYOUT(struct tight), LAYOUT(struct spaced), LAYOUT(struct flexible), LAYOUT(struct bits);
  LAYOUT(struct gaps), LAYOUT(struct tight_bits), LAYOUT(union overlay), LAYOUT(struct pragma_packed);
  LAYOUT(struct loose), LAYOUT(long double), LAYOUT(struct {}), LAYOUT(max_align_t);
  SHOW(offsetof(struct mixed, f[2])), SHOW(offsetof(struct tight, inner.e)), SHOW(offsetof(struct spaced, c));
  SHOW(offsetof(struct spaced, d)), SHOW(offsetof(struct gaps, d)), SHOW((size_t)&((struct mixed *)0)->c);
}

static struct bits fields = {5, -20, 1, -123456789012, 'x', 300, 0xfedcba98};
static struct gaps gaps = {1, 33, -7, 4};
static struct tight_bits tight_fields;
static struct pragma_packed pragma_packed = {1, 2, -3, 4};

static void bit_fields(struct bits *p) {
  SHOW_BYTES(*p), SHOW_BYTES(gaps), SHOW_BYTES(pragma_packed);
  SHOW(p->a - 6 < 0), SHOW(p->g - 1 > 0), SHOW(p->b), SHOW(p->d), SHOW(p->a = 12), SHOW(p->b += 100), SHOW(p->f--);
  SHOW(p->c = 4), SHOW(++p->d), SHOW(p->a /= -2), SHOW(TYPE(+p->f)), SHOW(TYPE(+p->g)), SHOW((unsigned)p->a - 9 > 0);
  SHOW_BYTES(*p);
  tight_fields.c = HIDE(uint64_t, 0x8877665544332211), tight_fields.b = -1, tight_fields.a = 2;
  SHOW_BYTES(tight_fields), SHOW(tight_fields.c), SHOW(tight_fields.b);
}

struct pair { int first, second; };
struct point { float x, y, z; };
struct large { long long values[5]; char last; };
struct odd { char bytes[3]; };

__attribute__((noinline)) struct pair swapped(struct pair pair) { return (struct pair){pair.second, pair.first}; }
__attribute__((noinline)) struct point scaled(float by, struct point p) { p.x *= by, p.z += p.y; return p; }
__attribute__((noinline)) struct large changed(struct odd odd, struct large large) {
  large.values[4] += odd.bytes[2], large.last++;
  return large;
}

static void by_value(void) {
  struct pair pair = {HIDE(int, 1), 2}, other = pair, third;
  third = pair = swapped(pair);
  SHOW_BYTES(third), SHOW(swapped(other).first), SHOW((HIDE(int, 0) ? pair : other).second), SHOW((0, pair).first);
  pair = (struct pair){pair.second, pair.first};
  struct point point = {1, 2, 3}, moved = scaled(0.5f, scaled(3, point));
  SHOW_BYTES(pair), SHOW_BYTES(point), SHOW_BYTES(moved);
  struct large large = {{1, 2, 3, 4, 5}, 6};
  SHOW(changed((struct odd){"abc"}, large).values[4]), SHOW(large.values[4]);
}

static struct tight tight[2];

static void unaligned(struct tight *p, int index) {
  p->b = 0x01020304, p->c[index] = -2, p->inner.e = 77, p->inner.d += p->b;
  typeof(p->inner) *none = 0;
  p[1].inner = p->inner;
  *(loose_int *)((char *)p + 19) = 9;
  SHOW_BYTES(tight), SHOW(sizeof *none);
}

static int punned(float value) {
  union { float value; struct { short low, high; } halves; } both;
  both.value = value;
  both.halves.low = 1;
  return both.halves.high + (both.value > value);
}

struct node { struct node *next; int value; };
static struct node ring[2] = {{&ring[1], 4}, {ring, 5}};

void test(void) {
  layouts(), bit_fields(&fields), by_value(), unaligned(tight, HIDE(int, 1));
  SHOW(punned(HIDE(float, 1.5f))), SHOW(ring->next->next->next->value);
}
