// `restrict` does not mean that no other thread writes: a value is read again after a barrier.
// levels: -O2
// seeds: 3
#include "check.h"

static int reread(int *restrict cell, int thread) {
  int before = *cell;
#pragma omp barrier
  if (thread == 0) cell[omp_get_level() - 1] = before + 5;
#pragma omp barrier
  return *cell - before;
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int storage = 1, total = 0, *restrict cell = &storage;
#pragma omp target parallel num_threads(size) map(cell[ : 1]) reduction(+ : total)
    total += reread(cell, omp_get_thread_num());
    CHECK_EQUAL(total, 5 * size);
  }
}
