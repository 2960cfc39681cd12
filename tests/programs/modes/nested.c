// A nested `parallel` has one thread, with the levels and numbers of a team of one. Its barriers, loops
// and reductions concern only that thread, whichever lanes of the warp are there with it.
// devices: sim
// not-cpu: a region inside a team of one may be active there
// seeds: 3
#include "check.h"

static void expect_level(int level, int size, int outer) {
  CHECK(omp_get_level() == level && omp_get_active_level() == (size > 1));
  CHECK(omp_in_parallel() == (size > 1));
  CHECK(omp_get_thread_num() == (level == 1 ? outer : 0));
  CHECK(omp_get_num_threads() == (level == 1 ? size : 1));
  for (int above = -1; above <= level + 1; above++) {
    int exists = above >= 0 && above <= level;
    CHECK(omp_get_ancestor_thread_num(above) == (!exists ? -1 : above == 1 ? outer : 0));
    CHECK(omp_get_team_size(above) == (!exists ? -1 : above == 1 ? size : 1));
  }
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int sums[1024] = {0};
#pragma omp target parallel num_threads(size) proc_bind(spread)
    {
      int outer = omp_get_thread_num(), sum = 0;
      if (outer % 3 != 1) {
#pragma omp parallel num_threads(4) proc_bind(close)
        {
          expect_level(2, size, outer);
#pragma omp for schedule(dynamic) reduction(+ : sum)
          for (int i = 0; i <= outer % 5; i++) sum += i;
#pragma omp barrier
#pragma omp single
          sum += 100;
#pragma omp parallel proc_bind(primary)
          expect_level(3, size, outer);
        }
      }
      expect_level(1, size, outer);
      sums[outer] = sum;
    }
    for (int i = 0; i < size; i++) CHECK_EQUAL(sums[i], i % 3 == 1 ? 0 : 100 + i % 5 * (i % 5 + 1) / 2);
  }
}
