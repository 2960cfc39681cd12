/* The blocks of the device's heap. */

#pragma once

#include "gpu.h"

/* Brackets a copy of bytes that need not have values, for the checker. */
void __gpu_check_moving(long is_inside);

/* Precedes each block. It keeps the driver's alignment of 16 bytes. */
typedef struct {
  size_t size;
  /* The block's distance from the start of the driver's. */
  uint32_t offset;
  uint32_t alignment : 31;
  /* Whether the address of a pool follows the block's bytes. See allocators.c. */
  uint32_t has_pool : 1;
} Header;

static inline Header *header_of(void *memory) { return (Header *)memory - 1; }

/* Copies as much as both hold. Either may be null. */
static inline void copy_block(void *to, void *from) {
  __gpu_check_moving(1);
  if (to && from) __builtin_memcpy(to, from, MIN(header_of(to)->size, header_of(from)->size));
  __gpu_check_moving(0);
}

/* The failures of `posix_memalign`. */
enum { NO_MEMORY = 12, INVALID_ARGUMENT = 22 };

static inline bool is_posix_alignment(size_t alignment) {
  return alignment >= sizeof(void *) && !(alignment & (alignment - 1));
}

/* The operators of C++, by their mangled names. src/gpu/library/unified_heap.rs lists them too. */
#define OPERATORS(HOW, NEW, DELETE, take_or_fail, take, release)                                   \
  HOW void *NEW##m(size_t size) { return take_or_fail(1, size); }                                  \
  HOW void *NEW##mSt11align_val_t(size_t size, size_t align) { return take_or_fail(align, size); } \
  HOW void *NEW##mRKSt9nothrow_t(size_t size, void *) { return take(size); }                       \
  HOW void DELETE##Pv(void *memory) { release(memory); }                                           \
  HOW void DELETE##Pvm(void *memory, size_t) { release(memory); }                                  \
  HOW void DELETE##PvSt11align_val_t(void *memory, size_t) { release(memory); }                    \
  HOW void DELETE##PvmSt11align_val_t(void *memory, size_t, size_t) { release(memory); }
