// However a local's address travels, the other threads reach the one variable.
// flags: -fno-builtin-memmove
// seeds: 3
#include "check.h"
#include <stdarg.h>
#include <stdint.h>

typedef struct { long before; int *pointer; long after[3]; } Holder;
typedef struct { int *pointer; } Choice;
#pragma omp declare reduction(any : Choice : omp_out = omp_in.pointer ? omp_in : omp_out)

static int *global_pointer;
#pragma omp declare target enter(global_pointer)

static int *pass_down(int *pointer, int depth) { return depth ? pass_down(pointer + 1, depth - 1) - 1 : pointer; }

static void store_argument(int **to, ...) {
  va_list list;
  va_start(list, to);
  *to = va_arg(list, int *);
  va_end(list);
}

// Runs `send` in the serial code, and then each thread adds 1 through `receive`. The compiler cannot
// know the value of `zero`, so an array that it indexes stays in memory.
#define ROUTE(send, receive)                                                                       \
  {                                                                                                \
    int local = 0;                                                                                 \
    send;                                                                                          \
    _Pragma("omp parallel num_threads(size)") __atomic_fetch_add(receive, 1, __ATOMIC_RELAXED);    \
    counts[route++] = local;                                                                       \
  }
#define READ_POINTER(bytes) ({ int *pointer; memcpy(&pointer, bytes, sizeof pointer); pointer; })
#define HELD int *held[2] = {0}; held[zero] = &local

int main(int count, char **) {
  FOR_EACH_TEAM_SIZE(size) {
    int counts[16], route = 0, zero = count - 1;
#pragma omp target thread_limit(size) map(route)
    {
      ROUTE(Holder holder = {.pointer = &local}, holder.pointer)
      ROUTE(global_pointer = &local, global_pointer)
      ROUTE(int *back = pass_down(&local, zero + 1), back)
      ROUTE(int *argument; store_argument(&argument, &local), argument)
      ROUTE(uintptr_t inverse = ~(uintptr_t)&local, (int *)~inverse)
      ROUTE(uintptr_t negative = -(uintptr_t)&local, (int *)-negative)
      ROUTE(uintptr_t words = (uintptr_t)&local / (zero + 4), (int *)(words * (zero + 4)))
      ROUTE(char bytes[8]; memcpy(bytes, &(int *){&local}, 8), READ_POINTER(bytes))
      ROUTE(HELD; int *aligned = (int *)((uintptr_t)held[0] & -4), aligned)
      ROUTE(HELD; memmove(&global_pointer, held, sizeof *held), global_pointer)
      ROUTE(HELD; int *taken = __atomic_exchange_n(held, NULL, __ATOMIC_RELAXED), taken)
      ROUTE(HELD; for (int i = 0; i < 8; i++) ((char *)&global_pointer)[i] = ((char *)held)[i], global_pointer)
      ROUTE(float buffer[4] = {0}; memcpy(buffer + zero, &(int *){&local}, 8), READ_POINTER(buffer))
      ROUTE(unsigned halves[2] = {0}; halves[zero] = (uintptr_t)&local; halves[!zero] = (uintptr_t)&local >> 32;
            global_pointer = (int *)(halves[0] | (uintptr_t)halves[1] << 32), global_pointer)

      Choice choice = {0};
#pragma omp parallel num_threads(size)
      {
        int local = 0;
#pragma omp for reduction(any : choice)
        for (int i = 0; i < size; i++) choice.pointer = &local;
        __atomic_fetch_add(choice.pointer, 1, __ATOMIC_RELAXED);
#pragma omp barrier
        if (local) counts[route++] = local;
      }
    }
    CHECK_EQUAL(route, 15);
    for (int i = 0; i < route; i++) CHECK_EQUAL(10000 * i + counts[i], 10000 * i + size);
  }
}
