/* For the host's code in a checked build: reports the elements that a call of Flang's runtime touches. */

#include "fortran.h"

/* Calls `hook` for each run of elements that have no gap. An absent argument has no descriptor.
   Only the hook for a new object has the last parameter, for which 0 is the heap. */
void __warpline_each_run(const Array *array, void (*hook)(const void *, size_t, const void *, int),
                         const void *site) {
  int64_t count = array && array->base ? count_of(array) : 0, run = 1;
  for (int d = 0; count > 0 && d < array->rank; d++) {
    if (array->dimensions[d].stride != run * (int64_t)array->element_bytes) break;
    run *= array->dimensions[d].extent;
  }
  for (int64_t i = 0; i < count; i += run) hook(element(array, i), run * array->element_bytes, site, 0);
}
