/* Tasks on the host, their dependences, and the reductions that they join. */

#include <stdlib.h>

#include "libomp.h"

void __warpline_error(const char *message, int fatal);
int __warpline_needs_helper(void);
void __warpline_submit_task(void *task, void *dependences);

/* libomp's flags for a task. */
enum { KMP_TIED = 1, KMP_FINAL = 2, KMP_HAS_DESTRUCTORS = 8, KMP_HAS_PRIORITY = 0x20, KMP_DETACHABLE = 0x40 };

/* A task's own variables follow libomp's structure, which is aligned to a cache line. */
enum { STORAGE_OFFSET = 48 };
static_assert(sizeof(struct task) <= STORAGE_OFFSET);

static inline struct task *task_of(void *storage) { return (void *)((char *)storage - STORAGE_OFFSET); }

ALWAYS_INLINE void *__warpline_host_task_storage(struct task *task) { return (char *)task + STORAGE_OFFSET; }
ALWAYS_INLINE void *__warpline_host_task_captures(void *storage) { return task_of(storage)->shareds; }

static int32_t clean_up(int32_t, struct task *task) {
  void (**cleanup)(void *) = __warpline_host_task_storage(task);
  if (*cleanup) (*cleanup)(cleanup);
  return 0;
}

ALWAYS_INLINE void *__warpline_host_task_new(TaskEntry *entry, unsigned long size, int flags, int priority,
                                             unsigned long captures_size) {
  int32_t kind = KMP_TIED | (flags & TASK_FINAL ? KMP_FINAL : 0) | (priority ? KMP_HAS_PRIORITY : 0) |
                 (flags & TASK_DETACHABLE ? KMP_DETACHABLE : 0) |
                 (flags & TASK_HAS_CLEANUP ? KMP_HAS_DESTRUCTORS : 0);
  size += STORAGE_OFFSET;
  struct task *task = flags & TASK_OFFLOAD && __warpline_needs_helper()
                          ? __kmpc_omp_target_task_alloc(HERE, kind, size, captures_size, entry, 0)
                          : __kmpc_omp_task_alloc(HERE, kind, size, captures_size, entry);
  if (priority) task->priority = priority;
  if (flags & TASK_HAS_CLEANUP) task->destructors = clean_up;
  return __warpline_host_task_storage(task);
}

unsigned long __warpline_task_event(void *storage) {
  return (unsigned long)__kmpc_task_allow_completion_event(HERE, task_of(storage));
}

struct dependences {
  int32_t count, capacity;
  struct dependence all[];
};

void *__warpline_depend(struct dependences *list, int kind, void *address, unsigned long size) {
  int32_t count = list ? list->count : 0;
  if (!list || count == list->capacity) {
    int32_t capacity = 2 * count + 4;
    list = realloc(list, sizeof *list + capacity * sizeof *list->all);
    if (!list) __warpline_error("no memory for a task's dependences", 1);
    list->capacity = capacity;
  }
  list->all[count] = (struct dependence){address, size, kind};
  list->count = count + 1;
  return list;
}

void *__warpline_depend_on_object(struct dependences *list, const struct dependences *object) {
  for (int32_t index = 0; object && index < object->count; index++) {
    struct dependence each = object->all[index];
    list = __warpline_depend(list, each.kind, each.address, each.size);
  }
  return list;
}

void __warpline_depend_update(struct dependences *list, int kind) {
  for (int32_t index = 0; list && index < list->count; index++) list->all[index].kind = kind;
}

void __warpline_depend_destroy(struct dependences *list) { free(list); }

ALWAYS_INLINE void __warpline_host_task_submit(void *storage, int deferred, struct dependences *list) {
  struct task *task = task_of(storage);
  if (!deferred) {
    if (list) __kmpc_omp_wait_deps(HERE, list->count, list->all, 0, nullptr);
    __kmpc_omp_task_begin_if0(HERE, task);
    task->entry(__kmpc_global_thread_num(&nowhere), task);
    __kmpc_omp_task_complete_if0(HERE, task);
  } else if (list) {
    __warpline_submit_task(task, list);
  } else {
    __kmpc_omp_task(HERE, task);
  }
  if (list) free(list);
}

static int32_t do_nothing(int32_t, struct task *) { return 0; }

ALWAYS_INLINE void __warpline_task_wait(struct dependences *list, int nowait) {
  if (!list) {
    __kmpc_omp_taskwait(HERE);
  } else if (nowait) {
    __warpline_host_task_submit(__warpline_host_task_new(do_nothing, 0, 0, 0, 0), 1, list);
  } else {
    __kmpc_omp_wait_deps(HERE, list->count, list->all, 0, nullptr);
    free(list);
  }
}

void __warpline_task_yield(void) { __kmpc_omp_taskyield(HERE, 0); }
void __warpline_task_group_begin(void) { __kmpc_taskgroup(HERE); }
void __warpline_task_group_end(void) { __kmpc_end_taskgroup(HERE); }

/* A task reduces into the first original, never into another's private copy, which that one changes
 * without a lock and may outlive. The copies that are alive form one list for the process. */
struct redirection {
  void *copy, *original;
  struct redirection *next, **link;
};

__attribute__((weak)) struct redirection *__warpline_host_redirections;
__attribute__((weak)) Lock __warpline_host_redirection_lock;

void __warpline_redirect_begin(struct redirection *note, void *copy, void *original) {
  __kmpc_critical(HERE, __warpline_host_redirection_lock);
  *note = (struct redirection){copy, original, __warpline_host_redirections, &__warpline_host_redirections};
  if (note->next) note->next->link = &note->next;
  __warpline_host_redirections = note;
  __kmpc_end_critical(HERE, __warpline_host_redirection_lock);
}

void __warpline_redirect_end(struct redirection *note) {
  __kmpc_critical(HERE, __warpline_host_redirection_lock);
  *note->link = note->next;
  if (note->next) note->next->link = note->link;
  __kmpc_end_critical(HERE, __warpline_host_redirection_lock);
}

void *__warpline_redirected(void *address) {
  __kmpc_critical(HERE, __warpline_host_redirection_lock);
  struct redirection *note = __warpline_host_redirections;
  while (note && note->copy != address) note = note->next;
  if (note) address = note->original;
  __kmpc_end_critical(HERE, __warpline_host_redirection_lock);
  return address;
}
