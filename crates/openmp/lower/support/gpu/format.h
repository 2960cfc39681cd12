/* What format.c and output_log.c give the streams of output.c. */

#pragma once

#include "gpu.h"

/* The host's `va_list`, which src/gpu/library/variadics.rs fills. */
typedef struct {
  uint32_t integer_offset, vector_offset;
  const char *stack, *registers;
} ArgumentList;

/* `vsnprintf`. The code for floating point drops out where no caller's format may have any. */
int __format_text(char *text, size_t room, const char *format, const ArgumentList *list,
                  bool may_have_reals);

/* Each writes to standard output, in one piece. The host formats the values of the second, of which value `k` is
 * the address of a string if bit `k` of `strings` is set. */
void __print_text(const void *bytes, size_t size);
void __print_on_host(const char *format, size_t length, const uint64_t *values, uint32_t count,
                     uint64_t strings);

static void *allocate_for_printing(size_t size) {
  void *memory = __gpu_malloc(size);
  if (!memory) __gpu_fail("`printf` found the heap full; raise WARPLINE_HEAP_SIZE", "", 0);
  return memory;
}
