/* Divides a loop's iterations on the host: into blocks for teams, chunks for threads, and rows.
 *
 * These are inlined where the flags and the schedule are constants, so little of them remains. */

#include "libomp.h"

/* libomp's `sched_type`. */
enum {
  KMP_STATIC_CHUNKED = 33,
  KMP_STATIC = 34,
  KMP_DYNAMIC = 35,
  KMP_GUIDED = 36,
  KMP_RUNTIME = 37,
  KMP_ORDERED = 32,
  KMP_MONOTONIC = 1 << 29,
  KMP_NONMONOTONIC = 1 << 30,
};

/* A thread that cancels passes over the rest of its row. */
enum { LONGEST_CANCELLABLE_ROW = 4096 };

struct range {
  uint64_t begin, end;
};

struct loop {
  unsigned flags, schedule;
  /* `row` is the count of the innermost of several loops, or 0. */
  uint64_t total, row, chunk, team_chunk;
  /* What is left of this team's block and this thread's chunk. */
  struct range block, current;
  uint64_t block_stride, chunk_stride, next_chunk;
  bool was_last, is_in_ordered_iteration;
};
static_assert(sizeof(struct loop) <= 16 * sizeof(uint64_t), "the caller provides 16 words");

static inline uint64_t at_most(uint64_t value, uint64_t limit) { return value < limit ? value : limit; }

/* Part `index` of `parts` that differ in length by one at most. */
static inline struct range even_share(struct range whole, uint64_t index, uint64_t parts) {
  if (parts == 1) return whole;
  uint64_t length = (whole.end - whole.begin) / parts, longer = (whole.end - whole.begin) % parts;
  uint64_t begin = whole.begin + index * length + at_most(index, longer);
  return (struct range){begin, begin + length + (index < longer)};
}

/* A loop over teams starts seldom, and a call takes less time to compile than the divisions. */
__attribute__((noinline, const)) struct range __warpline_host_share(uint64_t begin, uint64_t end,
                                                                    uint64_t index, uint64_t parts) {
  return even_share((struct range){begin, end}, index, parts);
}

ALWAYS_INLINE static inline struct range share(const struct loop *loop, uint64_t index, uint64_t parts) {
  if (loop->flags & LOOP_TEAMS) return __warpline_host_share(loop->block.begin, loop->block.end, index, parts);
  return even_share(loop->block, index, parts);
}

ALWAYS_INLINE static inline bool is_dispatched(const struct loop *loop) {
  return loop->flags & LOOP_THREADS && (loop->schedule > SCHEDULE_STATIC || loop->flags & LOOP_ORDERED);
}

ALWAYS_INLINE static inline int32_t dispatch_schedule(const struct loop *loop) {
  int32_t kind = loop->schedule == SCHEDULE_DYNAMIC   ? KMP_DYNAMIC
                 : loop->schedule == SCHEDULE_GUIDED  ? KMP_GUIDED
                 : loop->schedule == SCHEDULE_RUNTIME ? KMP_RUNTIME
                 : loop->chunk                        ? KMP_STATIC_CHUNKED
                                                      : KMP_STATIC;
  if (loop->flags & LOOP_ORDERED) return kind + KMP_ORDERED;
  return kind | (loop->flags & LOOP_MONOTONIC ? KMP_MONOTONIC : KMP_NONMONOTONIC);
}

ALWAYS_INLINE static inline void start_block(struct loop *loop) {
  struct range block = loop->block;
  if (!(loop->flags & LOOP_THREADS)) {
    loop->current = block;
  } else if (is_dispatched(loop)) {
    if (block.begin < block.end)
      __kmpc_dispatch_init_8u(HERE, dispatch_schedule(loop), block.begin, block.end - 1, 1,
                              loop->chunk ? loop->chunk : 1);
  } else if (loop->chunk) {
    loop->next_chunk = block.begin + loop->chunk * omp_get_thread_num();
    loop->chunk_stride = loop->chunk * omp_get_num_threads();
  } else {
    loop->current = share(loop, omp_get_thread_num(), omp_get_num_threads());
  }
}

ALWAYS_INLINE static inline bool next_chunk(struct loop *loop) {
  if (is_dispatched(loop)) {
    int32_t is_last;
    int64_t step;
    uint64_t first, last;
    if (loop->block.begin >= loop->block.end) return false;
    if (!__kmpc_dispatch_next_8u(HERE, &is_last, &first, &last, &step)) return false;
    loop->current = (struct range){first, last + 1};
    return true;
  }
  if (!(loop->flags & LOOP_THREADS) || !loop->chunk || loop->next_chunk >= loop->block.end) return false;
  loop->current = (struct range){loop->next_chunk, at_most(loop->next_chunk + loop->chunk, loop->block.end)};
  loop->next_chunk += loop->chunk_stride;
  return true;
}

ALWAYS_INLINE static inline bool next_block(struct loop *loop) {
  if (!loop->team_chunk || loop->block.begin + loop->block_stride >= loop->total) return false;
  loop->block.begin += loop->block_stride;
  loop->block.end = at_most(loop->block.begin + loop->team_chunk, loop->total);
  start_block(loop);
  return true;
}

ALWAYS_INLINE void __warpline_host_loop_begin(struct loop *loop, int flags, int schedule, long chunk,
                                              long team_chunk, uint64_t total, uint64_t row) {
  *loop = (struct loop){.flags = flags, .schedule = schedule, .total = total, .row = row, .block = {0, total}};
  if (chunk > 0) loop->chunk = at_most(chunk, total + 1);
  /* libomp's dispatcher fails unless every thread takes part to the end. */
  if (flags & LOOP_CANCELLABLE && schedule > (int)SCHEDULE_STATIC && omp_get_cancellation()) {
    loop->schedule = SCHEDULE_STATIC;
    if (!loop->chunk) loop->chunk = 1;
  }
  if (flags & LOOP_TEAMS && team_chunk > 0) {
    loop->team_chunk = at_most(team_chunk, total + 1);
    loop->block_stride = loop->team_chunk * omp_get_num_teams();
    loop->block.begin = at_most(loop->team_chunk * omp_get_team_num(), total);
    loop->block.end = at_most(loop->block.begin + loop->team_chunk, total);
  } else if (flags & LOOP_TEAMS) {
    loop->block = share(loop, omp_get_team_num(), omp_get_num_teams());
  }
  start_block(loop);
}

ALWAYS_INLINE int __warpline_host_loop_next(struct loop *loop, uint64_t *first, uint64_t *length) {
  bool is_ordered = loop->flags & LOOP_THREADS && loop->flags & LOOP_ORDERED;
  if (is_ordered && loop->is_in_ordered_iteration) __kmpc_dispatch_fini_8u(HERE);
  if (loop->flags & LOOP_CANCELLABLE && has_cancelled_loop) {
    has_cancelled_loop = false;
    if (!is_ordered) return 0;
  }
  while (loop->current.begin >= loop->current.end)
    if (!next_chunk(loop) && !next_block(loop)) return 0;
  *first = loop->current.begin;
  *length = loop->current.end - *first;
  if (loop->row) *length = at_most(*length, loop->row - *first % loop->row);
  if (loop->flags & LOOP_CANCELLABLE) *length = at_most(*length, LONGEST_CANCELLABLE_ROW);
  /* libomp must hear of the end of each ordered iteration. */
  if (is_ordered) *length = 1;
  loop->is_in_ordered_iteration = true;
  loop->current.begin += *length;
  loop->was_last |= loop->current.begin == loop->total;
  return 1;
}

ALWAYS_INLINE int __warpline_host_loop_was_last(const struct loop *loop) { return loop->was_last; }

void __warpline_ordered_begin(void) { __kmpc_ordered(HERE); }
void __warpline_ordered_end(void) { __kmpc_end_ordered(HERE); }

void __warpline_doacross_begin(int depth, long *counts) {
  struct doacross_loop loops[depth];
  /* libomp needs at least one iteration of each loop. */
  for (int level = 0; level < depth; level++)
    loops[level] = (struct doacross_loop){0, counts[level] ? counts[level] - 1 : 0, 1};
  __kmpc_doacross_init(HERE, depth, loops);
}

void __warpline_doacross_wait(long *indices) { __kmpc_doacross_wait(HERE, indices); }
void __warpline_doacross_post(long *indices) { __kmpc_doacross_post(HERE, indices); }
void __warpline_doacross_end(void) { __kmpc_doacross_fini(HERE); }
