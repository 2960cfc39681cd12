/* malloc, new and their relatives on the host's heap, under `unified_shared_memory`.
 *
 * src/gpu/library/unified_heap.rs chooses the calls that come here. */

#include "heap.h"

void *__gpu_allocate_on_host(void *old, size_t size, size_t alignment);
void __gpu_free_on_host(void *memory);

INLINE void *__gpu_unified_aligned_alloc(size_t alignment, size_t size) {
  return __gpu_allocate_on_host(nullptr, size, alignment);
}

INLINE void *__gpu_unified_malloc(size_t size) { return __gpu_unified_aligned_alloc(1, size); }
INLINE void *__gpu_unified_realloc(void *old, size_t size) { return __gpu_allocate_on_host(old, size, 1); }

INLINE void __gpu_unified_free(void *memory) {
  if (memory) __gpu_free_on_host(memory);
}

INLINE void *__gpu_unified_calloc(size_t count, size_t size) {
  size_t bytes;
  void *memory = __builtin_mul_overflow(count, size, &bytes) ? nullptr : __gpu_unified_malloc(bytes);
  return memory ? __builtin_memset(memory, 0, bytes) : nullptr;
}

INLINE int __gpu_unified_posix_memalign(void **memory, size_t alignment, size_t size) {
  if (!is_posix_alignment(alignment)) return INVALID_ARGUMENT;
  return (*memory = __gpu_unified_aligned_alloc(alignment, size)) ? 0 : NO_MEMORY;
}

INLINE static void *new_on_host(size_t alignment, size_t size) {
  void *memory = __gpu_unified_aligned_alloc(alignment, MAX(size, 1));
  if (!memory) __gpu_fail("`new` found the host's memory full", "", 0);
  return memory;
}

OPERATORS(INLINE, __gpu_unified__Znw, __gpu_unified__Zdl, new_on_host, __gpu_unified_malloc, __gpu_unified_free)
OPERATORS(INLINE, __gpu_unified__Zna, __gpu_unified__Zda, new_on_host, __gpu_unified_malloc, __gpu_unified_free)
