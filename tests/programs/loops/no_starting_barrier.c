// No loop starts with a barrier: a thread may wait, before any number of them, for what others do inside.
// devices: sim
// not-cpu: libomp lets a thread run only a few loops ahead
// seeds: 3
#include "check.h"

enum { ROUNDS = 12, N = 70 };

static void await(int *flag, int value) {
  for (int seen = 0; seen < value;) {
#pragma omp atomic read acquire
    seen = *flag;
  }
}

static void add(int *counter) {
#pragma omp atomic release
  ++*counter;
}

int main(void) {
  for (int size = 2; size < 200; size += 45) {
    int done = 0, started = 0, runs[ROUNDS][N] = {0}, order[2 * N], next = 0, sums[2][N] = {0};
#pragma omp target parallel num_threads(size) map(done, started, runs, order, next, sums)
    {
      int is_late = omp_get_thread_num() == omp_get_num_threads() - 1;
      if (is_late) await(&done, ROUNDS * (N + N / 2 + N));
      for (int round = 0; round < ROUNDS; round++) {
#pragma omp for schedule(dynamic, 1 + round % 3) nowait
        for (int i = 0; i < N; i++) add(&runs[round][i]), add(&done);
#pragma omp for schedule(guided) nowait
        for (int i = 0; i < N / 2; i++) add(&runs[round][2 * i]), add(&done);
#pragma omp for schedule(dynamic) ordered nowait
        for (int i = 0; i < N; i++) {
#pragma omp ordered
          if (round < 2) order[next++] = i;
          add(&done);
        }
      }
      for (int round = 0; round < 2; round++) {
        if (is_late) await(&started, round + 1);
#pragma omp for ordered(1) nowait
        for (int i = 0; i < N; i++) {
          if (i == 0) add(&started);
#pragma omp ordered doacross(sink : i - 1)
          sums[round][i] = (i ? sums[round][i - 1] : 0) + i;
#pragma omp ordered doacross(source:)
        }
      }
    }
    for (int i = 0; i < N; i++) {
      for (int round = 0; round < ROUNDS; round++) CHECK_EQUAL(runs[round][i], 2 - i % 2);
      CHECK(order[i] == i && order[N + i] == i);
      CHECK(sums[0][i] == i * (i + 1) / 2 && sums[1][i] == sums[0][i]);
    }
  }
}
