// Every way to publish data orders it, within a warp, between warps and between teams. The checker
// finds a missing fence: LLVM's code generator drops the ordering of an atomic update.
// devices: sim
// not-cpu: a team cannot wait for a later one
// seeds: 3
// ptx: fence.sc.gpu
#include "check.h"

enum Way { LOAD_AND_STORE, UPDATES, SEQUENTIAL, COMPARES, FLUSHES, ORDERED_FLUSHES, WAYS };

#define PRAGMA(text) _Pragma(#text)
#define ATOMIC(clauses, ...) { PRAGMA(omp atomic clauses) __VA_ARGS__ }

static void announce(enum Way way, int *flag) {
  if (way == LOAD_AND_STORE) ATOMIC(write release, *flag = 1;)
  if (way == UPDATES) ATOMIC(update release, *flag += 1;)
  if (way == SEQUENTIAL) ATOMIC(update seq_cst, *flag |= 1;)
  if (way == COMPARES) ATOMIC(compare release, if (*flag == 0) { *flag = 1; })
  if (way == FLUSHES) {
#pragma omp flush
    ATOMIC(write relaxed, *flag = 1;)
  }
  if (way == ORDERED_FLUSHES) {
#pragma omp flush release
    ATOMIC(write relaxed, *flag = 1;)
  }
}

static void await(enum Way way, int *flag) {
  for (int seen = 0; !seen;) {
    if (way == LOAD_AND_STORE) ATOMIC(read acquire, seen = *flag;)
    if (way == UPDATES) ATOMIC(capture acquire, seen = *flag &= 1;)
    if (way == SEQUENTIAL) ATOMIC(read seq_cst, seen = *flag;)
    if (way == COMPARES) ATOMIC(compare capture acquire, { seen = *flag; if (*flag == 1) { *flag = 2; } })
    if (way >= FLUSHES) ATOMIC(read relaxed, seen = *flag;)
  }
  if (way == FLUSHES) {
#pragma omp flush
  }
  if (way == ORDERED_FLUSHES) {
#pragma omp flush acquire
  }
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) for (enum Way way = 0; way < WAYS; way++) {
    // The message goes from team 1's first thread to its last, and on to team 0's last and first.
    int stops[4] = {size, 2 * size - 1, size - 1, 0}, flags[4] = {0}, message = 0;
#pragma omp target teams num_teams(2) thread_limit(size) map(message)
#pragma omp parallel
    for (int stop = 0; stop < 4; stop++) {
      if (stops[stop] != omp_get_team_num() * omp_get_num_threads() + omp_get_thread_num()) continue;
      if (stop) await(way, &flags[stop - 1]);
      message = 10 * message + stop + 1;
      announce(way, &flags[stop]);
    }
    CHECK_EQUAL(message, 1234);
  }
}
