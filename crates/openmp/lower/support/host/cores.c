/* What the cores that share a target region do together, in the code of CPU lowering. */

#include <stdlib.h>

#include "libomp.h"

void __warpline_error(const char *message, int fatal);

extern Lock __warpline_host_reduction_lock;

void __warpline_cpu_barrier(void) { __kmpc_barrier(HERE); }

void __warpline_cpu_reduce_begin(void) { __kmpc_critical(HERE, __warpline_host_reduction_lock); }
void __warpline_cpu_reduce_end(void) { __kmpc_end_critical(HERE, __warpline_host_reduction_lock); }

/* Each lane calls this in turn. */
void __warpline_cpu_reduce_in_turn(void (*combine)(void *out, void *in), char *original, char *copy,
                                   unsigned long size, unsigned long count) {
  for (unsigned long index = 0; index < count; index++)
    combine(original + index * size, copy + index * size);
}

void *__warpline_cpu_frames(unsigned long size, unsigned long alignment) {
  void *frames = aligned_alloc(alignment, size);
  if (!frames) __warpline_error("no memory for the private variables of a team's threads", 1);
  return frames;
}

void __warpline_cpu_free_frames(void *frames) { free(frames); }
