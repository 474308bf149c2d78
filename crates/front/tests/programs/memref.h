// How C calls a function from MLIR, and the allocator that such a function may call.
#include "checksum.h"
#include <stddef.h>

typedef intptr_t index;

// The fields of a descriptor, as parameters and as the arguments for a dense array.
#define MEMREF1 void *, void *, index, index, index
#define MEMREF2 void *, void *, index, index, index, index, index
#define VECTOR(data, size) 0, data, 0, size, 1
#define MATRIX(data, rows, columns) 0, data, 0, rows, columns, columns, 1

struct memref1 { void *allocated, *aligned; index offset, size, stride; };

static _Alignas(16) char heap[1 << 16];
static unsigned heap_used = 16;

void *malloc(size_t size) {
  void *start = heap + heap_used;
  heap_used += (size + 15) & ~15u;
  return start;
}

void free(void *start) { RESULT((char *)start >= heap && (char *)start < heap + sizeof heap); }
