/* What the GPU support routines share: the hardware's primitives and each thread's OpenMP state.
 *
 * build.rs writes constants.h from the Rust definitions. */

#pragma once

#include <stddef.h>
#include <stdint.h>

#include "constants.h"

#define INLINE __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
/* A variable of which each team has one, with no initial value. */
#define TEAM_SHARED static __attribute__((address_space(SHARED_ADDRESS_SPACE), loader_uninitialized))

typedef uint64_t Mask;

/* Primitives, which src/gpu/library/primitives.rs replaces with the target's instructions. */
uint32_t __gpu_thread_index(void);
uint32_t __gpu_team_size(void);
uint32_t __gpu_team_index(void);
uint32_t __gpu_team_total(void);
uint32_t __gpu_warp_width(void);
/* All threads of the team must reach the same call. */
void __gpu_team_barrier(void);
/* All threads of the team must reach some call. Returns whether any of them voted. */
bool __gpu_voting_barrier(bool vote);
uint32_t __gpu_shuffle_down(Mask lanes, uint32_t word, uint32_t distance);
uint32_t __gpu_shuffle_up(Mask lanes, uint32_t word, uint32_t distance);
uint64_t __gpu_shuffle_long_down(Mask lanes, uint64_t bits, uint32_t distance);
/* The lanes that are here together with the caller and have the same key. */
Mask __gpu_lanes_with(uint64_t key);
uint64_t __gpu_shuffle_long_from(Mask lanes, uint64_t bits, uint32_t lane);
uint64_t __gpu_nanoseconds(void);
void __gpu_pause(void);
void __gpu_host_fence(void);

/* How the threads of the innermost parallel region wait for each other. */
enum Waiting : uint8_t {
  /* There is one thread, though others of the hardware's team may be running something else. */
  ALONE,
  /* The region has the hardware's whole team, and all of it came by the same path. */
  TOGETHER,
  /* Other threads are idle, or came by another path. The idle ones join every barrier. */
  VOTING,
};

/* The end of one block of a stack. stack.c has the routines. */
typedef struct Block {
  char *start;
  struct Block *previous, *next;
  struct StackPool *pool;
  /* The bytes that the stack may hold from this block's start on. */
  uint64_t allowance;
  bool is_reserved, may_hold_lock;
} Block;

static_assert(sizeof(Block) == FOOTER_BYTES);

/* `top` is a multiple of 16, and lies between the block's start and the `Block` itself. */
typedef struct {
  char *top;
  Block *block;
} Stack;

/* A thread's OpenMP state. It is a local of the kernel, so in most kernels every field becomes a
 * constant or a register, and those that nothing reads vanish. A region saves it and restores it. */
typedef struct {
  char *scratch;
  void *mailbox;
  /* The stack for locals that other threads can reach, and this thread's own in a parallel region. */
  Stack stack;
  char *thread_stack;
  /* Set in a parallel region whose loops need it. schedules.c has the structure. */
  struct Progress *progress;
  uintptr_t allocator;
  uint32_t thread_stack_bytes, thread_limit;
  uint16_t device_number, device_count;
  int default_device;
  uint32_t team_number, team_count;
  uint32_t number, count;
  uint32_t level;
  /* The one level with more than one thread, or 0, and the thread's number and the count there. */
  uint32_t active_level, active_number, active_count;
  uint32_t wanted_threads;
  uint32_t schedule, chunk;
  enum Waiting waiting;
  uint8_t doacross_depth, most_active_levels;
  /* The tasks, implicit or not, that this thread has suspended to run the present one. */
  uint16_t task_depth;
  bool can_fork, threads_are_teams, is_ordered, is_final, is_explicit_task;
} Thread;

static_assert(sizeof(Thread) <= THREAD_BYTES);

/* The state of the calling thread. src/gpu/execution/state.rs passes it to each function that asks. */
Thread *__gpu_self(void);
#define self (__gpu_self())

/* Ends the kernel, and so the program, with a message. */
[[noreturn]] void __gpu_fail(const char *message, const char *file, uint32_t line);

void __warpline_barrier(void);
void __gpu_lock(uint32_t *lock);
void __gpu_unlock(uint32_t *lock);
void *__gpu_malloc(size_t size);
void *__gpu_aligned_alloc(size_t alignment, size_t size);
void __gpu_free(void *memory);

#define MIN(a, b) __builtin_elementwise_min(a, (typeof(a))(b))
#define MAX(a, b) __builtin_elementwise_max(a, (typeof(a))(b))
