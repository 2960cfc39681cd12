/* malloc, new and their relatives, on the driver's heap.
 *
 * The driver defines `malloc` and `free`, so the program's calls of those are renamed to these. */

#include "heap.h"

void *malloc(size_t);
void free(void *);

void *__gpu_aligned_alloc(size_t alignment, size_t size) {
  alignment = MAX(alignment, sizeof(Header));
  bool is_possible = alignment <= INT32_MAX && size <= SIZE_MAX - alignment;
  char *allocation = is_possible ? malloc(size + alignment) : nullptr;
  if (!allocation) return nullptr;
  char *memory = allocation + alignment - ((uintptr_t)allocation & (alignment - 1));
  *header_of(memory) = (Header){size, memory - allocation, alignment, false};
  return memory;
}

void *__gpu_malloc(size_t size) { return __gpu_aligned_alloc(1, size); }

void __gpu_free(void *memory) {
  if (memory) free((char *)memory - header_of(memory)->offset);
}

void *realloc(void *memory, size_t size) {
  void *moved = size ? __gpu_aligned_alloc(memory ? header_of(memory)->alignment : 1, size) : nullptr;
  if (size && !moved) return nullptr;
  copy_block(moved, memory);
  __gpu_free(memory);
  return moved;
}

void *aligned_alloc(size_t alignment, size_t size) { return __gpu_aligned_alloc(alignment, size); }

void *calloc(size_t count, size_t size) {
  size_t bytes;
  void *memory = __builtin_mul_overflow(count, size, &bytes) ? nullptr : __gpu_malloc(bytes);
  return memory ? __builtin_memset(memory, 0, bytes) : nullptr;
}

int posix_memalign(void **memory, size_t alignment, size_t size) {
  if (!is_posix_alignment(alignment)) return INVALID_ARGUMENT;
  return (*memory = __gpu_aligned_alloc(alignment, size)) ? 0 : NO_MEMORY;
}

static void *new_or_fail(size_t alignment, size_t size) {
  void *memory = __gpu_aligned_alloc(alignment, size);
  if (!memory) __gpu_fail("`new` found the heap full; raise WARPLINE_HEAP_SIZE", "", 0);
  return memory;
}

OPERATORS(, _Znw, _Zdl, new_or_fail, __gpu_malloc, __gpu_free)
OPERATORS(, _Zna, _Zda, new_or_fail, __gpu_malloc, __gpu_free)

const char _ZSt7nothrow = 0;
