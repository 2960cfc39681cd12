/* The host's `allocate` and `error` directives. */

#include <stdio.h>
#include <stdlib.h>

#include "libomp.h"

void __warpline_error(const char *message, int fatal) {
  fprintf(stderr, "warpline: %s: %s\n", fatal ? "error" : "warning", message);
  if (fatal) exit(EXIT_FAILURE);
}

void *__warpline_allocate(unsigned long alignment, unsigned long size, unsigned long allocator) {
  void *memory = omp_aligned_alloc(alignment, size ? size : 1, allocator);
  if (!memory) __warpline_error("the allocator of an `allocate` clause or directive has no memory", 1);
  return memory;
}

void __warpline_free(void *memory, unsigned long allocator) { omp_free(memory, allocator); }
