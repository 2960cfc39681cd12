/* Parallel regions on the host, and what their threads do together. */

#include "libomp.h"

void *__warpline_current_team(void);
void *__warpline_enter_team(void *team);
void __warpline_in_team(void *team, void (*body)(void *), void *argument);
int __warpline_team_threads(void *team, int requested);

struct fork {
  void (*body)(void *captures);
  void *captures;
  /* The team of a host `teams` or of a fallback region, which libomp knows nothing of. */
  void *team;
};

static void work_for_team(void *argument) {
  struct fork *fork = argument;
  fork->body(fork->captures);
  /* The tasks that are left belong to the team too. */
  __kmpc_barrier(HERE);
}

static void run_implicit_task(int32_t *, int32_t *, void *argument) {
  struct fork *fork = argument;
  if (fork->team) return __warpline_in_team(fork->team, work_for_team, fork);
  void *previous = __warpline_enter_team(nullptr);
  fork->body(fork->captures);
  __warpline_enter_team(previous);
}

void __warpline_host_fork(void (*body)(void *), void *captures, int condition, int threads,
                          int proc_bind) {
  if (!condition) {
    __kmpc_serialized_parallel(HERE);
    body(captures);
    __kmpc_end_serialized_parallel(HERE);
    return;
  }
  struct fork fork = {body, captures, __warpline_current_team()};
  if (fork.team) threads = __warpline_team_threads(fork.team, threads);
  if (threads > 0) __kmpc_push_num_threads(HERE, threads);
  if (proc_bind) __kmpc_push_proc_bind(HERE, proc_bind);
  __kmpc_fork_call(&nowhere, 1, run_implicit_task, &fork);
}

void __warpline_nested_threads(int levels, int *sizes) { __kmpc_push_num_threads_list(HERE, levels, sizes); }

int __warpline_thread_number(void) { return omp_get_thread_num(); }
int __warpline_thread_count(void) { return omp_get_num_threads(); }

void __warpline_barrier(void) { __kmpc_barrier(HERE); }

/* libomp's own barrier clears the request, but does not say which construct it was for. */
int __warpline_cancel_barrier(void) {
  __kmpc_barrier(HERE);
  if (!omp_get_cancellation()) return 0;
  int is_cancelled = __kmpc_cancellationpoint(HERE, CANCEL_PARALLEL);
  __kmpc_cancel_barrier(HERE);
  /* A slow thread must not take the next construct's request for this one's. */
  __kmpc_barrier(HERE);
  return is_cancelled;
}

int __warpline_cancel(int construct, int request) {
  int is_cancelled = request ? __kmpc_cancel(HERE, construct) : __kmpc_cancellationpoint(HERE, construct);
  if (is_cancelled && construct != CANCEL_PARALLEL && construct != CANCEL_TASK_GROUP) has_cancelled_loop = true;
  return is_cancelled;
}

int __warpline_single_begin(void) { return __kmpc_single(HERE); }
void __warpline_single_end(void) { __kmpc_end_single(HERE); }

static void copy_pointer(void *to, void *from) { *(void **)to = *(void **)from; }

void *__warpline_broadcast(void *pointer, int source) {
  __kmpc_copyprivate(HERE, sizeof pointer, &pointer, copy_pointer, source);
  return pointer;
}

void __warpline_scan(void (*combine)(void *out, void *in), void *carry, void *sum, unsigned long size) {
  int thread = omp_get_thread_num(), threads = omp_get_num_threads();
  alignas(MOST_SCANNED_BYTES) char own[MOST_SCANNED_BYTES], other[MOST_SCANNED_BYTES];
  void *table[thread ? 1 : threads];
  void **all = __warpline_broadcast(table, !thread);
  all[thread] = __builtin_memcpy(own, sum, size);
  __kmpc_barrier(HERE);
  for (int each = 0; each < threads; each++) {
    if (each == thread) __builtin_memcpy(sum, carry, size);
    combine(carry, __builtin_memcpy(other, all[each], size));
  }
  __kmpc_barrier(HERE);
}

void __warpline_critical_begin(void *lock) { __kmpc_critical(HERE, lock); }
void __warpline_critical_end(void *lock) { __kmpc_end_critical(HERE, lock); }

/* One lock for the process, since tasks from any object may reduce into one variable. */
__attribute__((weak)) Lock __warpline_host_reduction_lock;

/* A team of one needs no lock, and may be running inside a combiner that holds it. */
static bool is_contended(unsigned scope) { return scope != SCOPE_TEAM || omp_get_num_threads() > 1; }

void __warpline_host_reduce_begin(int scope) {
  if (is_contended(scope)) __kmpc_critical(HERE, __warpline_host_reduction_lock);
}

void __warpline_host_reduce_end(int scope) {
  if (is_contended(scope)) __kmpc_end_critical(HERE, __warpline_host_reduction_lock);
}

ALWAYS_INLINE void __warpline_host_reduce(void (*combine)(void *out, void *in), char *original, char *copy,
                                          unsigned long size, unsigned long count) {
  for (unsigned long index = 0; index < count; index++)
    combine(original + index * size, copy + index * size);
}
