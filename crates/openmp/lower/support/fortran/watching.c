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

/* The head of Flang's description of a group. */
typedef struct {
  const char *name;
  size_t count;
  const struct { const char *name; const Array *array; } *items;
} Namelist;

void __warpline_check_read_block(const void *address, size_t size, const void *site);
void __warpline_check_lent(const void *address, const void *site, const char *callee);

static void report_read(const void *address, size_t size, const void *site, int storage) {
  __warpline_check_read_block(address, size, site);
}

void __warpline_read_namelist(const Namelist *group, const void *site) {
  for (size_t i = 0; i < group->count; i++) __warpline_each_run(group->items[i].array, report_read, site);
}

void __warpline_lent_namelist(const Namelist *group, const void *site) {
  for (size_t i = 0; i < group->count; i++)
    if (group->items[i].array->base) __warpline_check_lent(group->items[i].array->base, site, "_FortranAioInputNamelist");
}
