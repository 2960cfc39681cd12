/* OpenMP's allocators. Whatever its memory space, each takes from the heap.
 *
 * Most handles hold only an alignment, in their high half, since a program cannot tell their other
 * traits. One whose failure it can tell is the address of a `Pool`, with all of POOL_TAG's bits set. */

#include "heap.h"

enum { POOL_TAG = 15 };
enum { ALIGNMENT_KEY = 2, POOL_SIZE_KEY = 4, FALLBACK_KEY, FALLBACK_DATA_KEY };
enum { TO_DEFAULT_MEMORY = 11, TO_NULL, TO_ABORT, TO_ALLOCATOR };

typedef struct {
  uint32_t key;
  uintptr_t value;
} Trait;

typedef struct {
  size_t alignment, room;
  uintptr_t fallback, other_allocator;
} Pool;

static Pool *pool_of(uintptr_t allocator) {
  return (allocator & POOL_TAG) == POOL_TAG ? (Pool *)(allocator - POOL_TAG) : nullptr;
}

static Pool *pool_of_block(void *memory) {
  Pool *pool = nullptr;
  if (memory && header_of(memory)->has_pool)
    __builtin_memcpy(&pool, (char *)memory + header_of(memory)->size, sizeof pool);
  return pool;
}

uintptr_t omp_init_allocator(uintptr_t, int count, const Trait *traits) {
  Pool wanted = {1, SIZE_MAX, TO_DEFAULT_MEMORY, 0};
  for (const Trait *trait = traits; trait < traits + count; trait++) {
    if (trait->value == UINTPTR_MAX) continue; /* omp_atv_default */
    if (trait->key == ALIGNMENT_KEY) wanted.alignment = trait->value;
    if (trait->key == POOL_SIZE_KEY) wanted.room = trait->value;
    if (trait->key == FALLBACK_KEY) wanted.fallback = trait->value;
    if (trait->key == FALLBACK_DATA_KEY) wanted.other_allocator = trait->value;
  }
  if (wanted.fallback == TO_DEFAULT_MEMORY || (wanted.fallback == TO_NULL && wanted.room == SIZE_MAX))
    return wanted.alignment << 32;
  Pool *pool = __gpu_malloc(sizeof *pool);
  if (!pool) return 0;
  *pool = wanted;
  return (uintptr_t)pool + POOL_TAG;
}

void omp_destroy_allocator(uintptr_t allocator) { __gpu_free(pool_of(allocator)); }
INLINE void omp_set_default_allocator(uintptr_t allocator) { self->allocator = allocator; }
INLINE uintptr_t omp_get_default_allocator(void) { return self->allocator; }

static void *take_from_pool(Pool *pool, size_t alignment, size_t size) {
  size_t room = __atomic_load_n(&pool->room, __ATOMIC_RELAXED);
  do {
    if (size > room || size > SIZE_MAX - sizeof pool) return nullptr;
  } while (!__atomic_compare_exchange_n(&pool->room, &room, room - size, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  char *memory = __gpu_aligned_alloc(alignment, size + sizeof pool);
  if (!memory) {
    __atomic_fetch_add(&pool->room, size, __ATOMIC_RELAXED);
    return nullptr;
  }
  header_of(memory)->size = size;
  header_of(memory)->has_pool = true;
  __builtin_memcpy(memory + size, &pool, sizeof pool);
  return memory;
}

INLINE void *omp_aligned_alloc(size_t alignment, size_t size, uintptr_t allocator) {
  if (!size) return nullptr;
  if (!allocator) allocator = self->allocator;
  for (Pool *pool; (pool = pool_of(allocator)); allocator = pool->other_allocator) {
    alignment = MAX(alignment, pool->alignment);
    void *memory = take_from_pool(pool, alignment, size);
    if (memory || pool->fallback == TO_NULL) return memory;
    if (pool->fallback == TO_ABORT) __gpu_fail("an allocator with `omp_atv_abort_fb` has no room", "", 0);
  }
  return __gpu_aligned_alloc(MAX(alignment, allocator >> 32), size);
}

INLINE void *omp_alloc(size_t size, uintptr_t allocator) {
  return omp_aligned_alloc(1, size, allocator);
}

INLINE void *omp_aligned_calloc(size_t alignment, size_t count, size_t size, uintptr_t allocator) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes)) return nullptr;
  void *memory = omp_aligned_alloc(alignment, bytes, allocator);
  return memory ? __builtin_memset(memory, 0, bytes) : nullptr;
}

INLINE void *omp_calloc(size_t count, size_t size, uintptr_t allocator) {
  return omp_aligned_calloc(1, count, size, allocator);
}

void omp_free(void *memory, uintptr_t) {
  Pool *pool = pool_of_block(memory);
  if (pool) __atomic_fetch_add(&pool->room, header_of(memory)->size, __ATOMIC_RELAXED);
  __gpu_free(memory);
}

INLINE void *omp_realloc(void *memory, size_t size, uintptr_t allocator, uintptr_t) {
  if (memory && !allocator) {
    Pool *pool = pool_of_block(memory);
    allocator = pool ? (uintptr_t)pool + POOL_TAG : (uintptr_t)header_of(memory)->alignment << 32;
  }
  void *moved = omp_alloc(size, allocator);
  if (size && !moved) return nullptr;
  copy_block(moved, memory);
  omp_free(memory, 0);
  return moved;
}

INLINE void *__warpline_allocate(size_t alignment, size_t size, uintptr_t allocator) {
  void *memory = omp_aligned_alloc(alignment, MAX(size, 1), allocator);
  if (!memory) __gpu_fail("the heap or the pool has no room for a variable; see WARPLINE_HEAP_SIZE", "", 0);
  return memory;
}

void __warpline_free(void *memory, uintptr_t allocator) { omp_free(memory, allocator); }
