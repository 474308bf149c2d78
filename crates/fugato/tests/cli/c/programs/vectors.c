// GNU vector types.
#include "emit.h"

typedef int ints __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(4 * sizeof(float))));
typedef unsigned char bytes __attribute__((vector_size(8)));
typedef short shorts __attribute__((ext_vector_type(4)));
typedef long long single __attribute__((vector_size(8)));
typedef int loose_ints __attribute__((vector_size(16), aligned(4), may_alias));

#define SHOW_VECTOR(...) ({ __auto_type vector = (__VA_ARGS__); SHOW_BYTES(vector); })

#ifdef __clang__
#define PICK(a, b, index) (index & 4 ? b : a)[index & 3]
#define SHUFFLE(a, b, mask) (ints){PICK(a, b, mask[0]), PICK(a, b, mask[1]), PICK(a, b, mask[2]), PICK(a, b, mask[3])}
#else
#define SHUFFLE __builtin_shuffle
#endif

static const ints table[] = {{1, 2}, (ints){3, 4, 5, 6}, 7, 8};
__attribute__((noinline)) floats blend(floats a, floats b, ints mask) { return (floats)((ints)a & mask | (ints)b & ~mask); }

static void arithmetic(ints a, bytes b, floats f) {
  SHOW_VECTOR(a + table[1] * 3), SHOW_VECTOR(-a >> 1), SHOW_VECTOR(1 << table[1]), SHOW_VECTOR(a / table[1] ^ ~a % 5);
  SHOW_VECTOR(b + b), SHOW_VECTOR(b >> 2), SHOW_VECTOR(b > 100), SHOW_VECTOR(a == table[0]);
  SHOW_VECTOR(f * f - 2), SHOW_VECTOR(blend(f, -f, f < 0.5f));
  a += 2, f *= f;
  SHOW_BYTES(a), SHOW_BYTES(f), SHOW((long long)b), SHOW(((single)b + 1)[0]), SHOW_VECTOR((single){5});
}

static void lanes(ints a, int index, int *memory) {
  a[index] = 50, a[0]++;
  SHOW(a[index + 1]), SHOW((a + a)[2]), SHOW(table[1][index]), SHOW_VECTOR(a);
  *(loose_ints *)(memory + 1) += a;
  (*(loose_ints *)(memory + 1))[index] = 0;
}

static void built_in(ints a, floats f, bytes b) {
  SHOW_VECTOR(__builtin_shufflevector(a, table[1], 7, 0, 5, 2)), SHOW_VECTOR(__builtin_shufflevector(f, f, 3, 1));
  SHOW_VECTOR(__builtin_convertvector(a, floats)), SHOW_VECTOR(__builtin_convertvector(f, shorts));
  SHOW_VECTOR(__builtin_elementwise_abs(a)), SHOW_VECTOR(__builtin_elementwise_max(a, table[1]));
  SHOW_VECTOR(__builtin_elementwise_add_sat(b, b)), SHOW(__builtin_reduce_add(a)), SHOW(__builtin_reduce_max(b));
  SHOW_VECTOR(SHUFFLE(a, a, ((ints){3, 4, 1, 9}))), SHOW_VECTOR(SHUFFLE(a, table[1], ((ints){a[0] + 4, 2, 9, 0})));
}

void test(void) {
  ints a = {HIDE(int, 1), -20, 300, -4000};
  bytes b = {HIDE(int, 200), 100, 3, 255};
  floats f = {HIDE(float, 0.25f), -1.5f, 7, 100.75f};
  int memory[6] = {1, 2, 3, 4, 5, 6};
  arithmetic(a, b, f), lanes(a, HIDE(int, 1), memory), built_in(a, f, b);
  SHOW_BYTES(memory), SHOW_BYTES(table), SHOW(_Alignof(ints)), SHOW(_Alignof(loose_ints)), SHOW(sizeof(shorts));
}
