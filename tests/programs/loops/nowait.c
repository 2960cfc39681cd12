// `nowait` removes the barrier: whoever has the work waits in it for a thread that is past the construct.
// Two static loops of one length give each iteration to the same thread.
// seeds: 3
#include "check.h"

static void wait_for(int *flag) {
  for (int is_set = omp_get_num_threads() == 1; !is_set;) {
#pragma omp atomic read
    is_set = *flag;
  }
}

static void set(int *flag) {
#pragma omp atomic write
  *flag = 1;
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int passed[4] = {0}, ran[4] = {0}, first[100], second[100];
#pragma omp target parallel num_threads(size)
    {
      CHECK(omp_get_num_threads() == size);
#pragma omp for schedule(dynamic) nowait
      for (int i = 0; i < 1; i++) wait_for(&passed[0]), ran[0]++;
      set(&passed[0]);
#pragma omp for nowait
      for (int i = 0; i < 1; i++) wait_for(&passed[1]), ran[1]++;
      set(&passed[1]);
#pragma omp sections nowait
      { wait_for(&passed[2]), ran[2]++; }
      set(&passed[2]);
#pragma omp single nowait
      wait_for(&passed[3]), ran[3]++;
      set(&passed[3]);

#pragma omp for schedule(static) nowait
      for (int i = 0; i < 100; i++) first[i] = 3 * i;
#pragma omp for schedule(static) nowait
      for (long i = 100; i < 200; i++) second[i - 100] = first[i - 100] + 1;
    }
    for (int i = 0; i < 4; i++) CHECK_EQUAL(ran[i], 1);
    for (int i = 0; i < 100; i++) CHECK_EQUAL(second[i], 3 * i + 1);
  }
}
