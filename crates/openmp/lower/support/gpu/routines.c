/* The omp_* routines that read or set a thread's state. */

#include "gpu.h"

INLINE int __warpline_thread_number(void) { return self->number; }
INLINE int __warpline_thread_count(void) { return self->count; }

INLINE int omp_get_thread_num(void) { return self->number; }
INLINE int omp_get_num_threads(void) { return self->count; }
INLINE int omp_get_team_num(void) { return self->team_number; }
INLINE int omp_get_num_teams(void) { return self->team_count; }
INLINE int omp_get_thread_limit(void) { return self->thread_limit; }
INLINE int omp_get_num_procs(void) { return __gpu_team_size(); }

INLINE void omp_set_num_threads(int threads) { self->wanted_threads = MAX(threads, 1); }

/* For a kernel whose teams' size says nothing of what a region without `num_threads` would get. */
INLINE void __gpu_promise_threads(uint64_t threads) { self->wanted_threads = threads; }

INLINE int omp_get_max_threads(void) {
  return self->wanted_threads ? self->wanted_threads : __gpu_team_size();
}

INLINE int omp_in_parallel(void) { return self->active_level != 0; }
INLINE int omp_get_level(void) { return self->level; }
INLINE int omp_get_active_level(void) { return self->active_level != 0; }
INLINE int omp_get_supported_active_levels(void) { return 1; }
INLINE int omp_get_max_active_levels(void) { return self->most_active_levels; }
INLINE void omp_set_max_active_levels(int levels) { self->most_active_levels = levels > 0; }

INLINE int omp_get_ancestor_thread_num(int level) {
  if (level < 0 || (uint32_t)level > self->level) return -1;
  return level && (uint32_t)level == self->active_level ? self->active_number : 0;
}

INLINE int omp_get_team_size(int level) {
  if (level < 0 || (uint32_t)level > self->level) return -1;
  return level && (uint32_t)level == self->active_level ? self->active_count : 1;
}

INLINE void omp_set_schedule(uint32_t kind, int chunk) {
  self->schedule = kind;
  self->chunk = MAX(chunk, 0);
}

INLINE void omp_get_schedule(uint32_t *kind, int *chunk) {
  *kind = self->schedule;
  *chunk = self->chunk;
}

INLINE int omp_in_final(void) { return self->is_final; }
INLINE int omp_in_explicit_task(void) { return self->is_explicit_task; }

INLINE int omp_get_device_num(void) { return self->device_number; }
INLINE int omp_get_default_device(void) { return self->default_device; }
INLINE void omp_set_default_device(int device) { self->default_device = device; }
INLINE int omp_get_num_devices(void) { return self->device_count; }
INLINE int omp_get_initial_device(void) { return self->device_count; }

/* Features that a GPU lacks, with the answers that the specification gives for that. */
void omp_set_dynamic(int) {}
int omp_get_dynamic(void) { return 0; }
void omp_set_nested(int) {}
int omp_get_nested(void) { return 0; }
int omp_get_cancellation(void) { return 0; }
int omp_get_max_task_priority(void) { return 0; }
int omp_is_free_agent(void) { return 0; }
int omp_ancestor_is_free_agent(int) { return 0; }
int omp_get_proc_bind(void) { return 0; }
int omp_get_num_places(void) { return 0; }
int omp_get_place_num_procs(int) { return 0; }
void omp_get_place_proc_ids(int, int *) {}
int omp_get_place_num(void) { return -1; }
int omp_get_partition_num_places(void) { return 0; }
void omp_get_partition_place_nums(int *) {}

double omp_get_wtime(void) { return __gpu_nanoseconds() * 1e-9; }
double omp_get_wtick(void) { return 1e-9; }
