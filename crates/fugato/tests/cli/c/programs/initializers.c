// Initializers of static and automatic objects: designators, omitted braces, strings and addresses.
#include "emit.h"

struct inner { short a[2]; short b; };
struct outer { int first; struct inner inners[2]; union { char bytes[4]; int word; }; char name[4]; };

#define BOTH(type, dimensions, ...) \
  { \
    static type kept dimensions = __VA_ARGS__; \
    type fresh dimensions = __VA_ARGS__; \
    SHOW_BYTES(kept), SHOW_BYTES(fresh); \
  }

static void aggregates(void) {
  BOTH(int, [], {1, [4] = 5, 6, [1] = 2})
  BOTH(short, [][3], {1, 2, 3, {4}, 5})
  BOTH(char, [3][4], {[0 ... 1][1 ... 2] = 7, 8, [2] = "hi"})
  BOTH(short, [24], {[1 ... 22] = -1, [5] = 0})
  BOTH(struct outer, , {1, 2, 3, 4, 5, 6, 7, "abc", "wxyz"})
  BOTH(struct outer, , {.inners[1].a[1] = 9, 10, .word = -1, 'n'})
  BOTH(struct outer, , {.inners = {{{1, 2}, 3}}, .inners[0] = {.b = 4}, .word = -1, .bytes[1] = 1})
  BOTH(struct inner, [], {[1].b = 1, {2}, {}})
  BOTH(int, , {3})
  BOTH(char, [], "tab\t" "\x41\101é\0end")
  BOTH(char, [8], {"short"})
  BOTH(uint16_t, [], u"é😀")
  BOTH(wchar_t, [], L"wi" "de")
}

int numbers[] = {10, 20, 30, 40};
static int tentative[3];
extern int later[];
static int twice(int x) { return 2 * x; }
static const int base = 6;
static const struct { const char *text; int *number; int (*function)(int); uintptr_t address; int derived; } links[] = {
    {"first", numbers + 2, twice, (uintptr_t)&numbers[1] + sizeof(int), base * 7},
    {&"second"[3], &tentative[3] - 1, &twice, (uintptr_t)later, &numbers[3] - numbers},
    {__FILE__ + sizeof __FILE__ - 2, (int[]){7, 8} + 1, *twice, (uintptr_t)numbers, sizeof numbers > 4 ? 1 : 1 / 0},
};
int later[2] = {55};
static struct inner from_literal = (struct inner){{1, 2}, 3};

static void addresses(void) {
  for (int i = 0; i < 3; i++)
    SHOW(*links[i].text), SHOW(*links[i].number), SHOW(links[i].function(i)), SHOW(*(int *)links[i].address), SHOW(links[i].derived);
  SHOW_BYTES(from_literal), SHOW(sizeof later), SHOW_BYTES(__func__);
}

static void at_run_time(int x) {
  struct inner inner = {{x, x + 1}, x + 2};
  struct outer outer = {x, inner, .inners[1] = inner, .name = {x}};
  SHOW_BYTES(outer);
  for (int i = 0; i < 2; i++) {
    int *literal = (int[3]){i}, again[20] = {[19] = x};
    SHOW(literal[0] + literal[2] + again[3] + again[19]);
    literal[2] = again[3] = 100;
  }
  SHOW(++(int){x}), SHOW((struct inner){}.b), SHOW(sizeof(char[]){1, 2, 3});
}

void test(void) { aggregates(), addresses(), at_run_time(HIDE(int, 5)); }
