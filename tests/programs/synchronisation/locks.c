// Simple and nestable locks exclude lanes of one warp, and can be tested without waiting.
// seeds: 3
#include "check.h"

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int counts[3] = {0}, stride = size < 1024 ? 1 : 11;
#pragma omp target thread_limit(size)
    {
      omp_lock_t lock, held;
      omp_nest_lock_t nestable, held_twice;
      omp_init_lock(&lock);
      omp_init_lock_with_hint(&held, omp_sync_hint_contended);
      omp_init_nest_lock(&nestable);
      omp_init_nest_lock_with_hint(&held_twice, omp_sync_hint_none);
#pragma omp parallel num_threads(size)
      {
        int me = omp_get_thread_num(), is_holder = me == size - 1;
        if (is_holder) CHECK(omp_test_lock(&held) && omp_test_nest_lock(&held_twice) == 1);
        if (is_holder) CHECK(omp_test_nest_lock(&held_twice) == 2);
#pragma omp barrier
        if (!is_holder) CHECK(!omp_test_lock(&held) && !omp_test_nest_lock(&held_twice));
#pragma omp barrier
        if (is_holder) omp_unset_lock(&held), omp_unset_nest_lock(&held_twice), omp_unset_nest_lock(&held_twice);

        if (me % stride == 0) {
          if (me % 2) omp_set_lock(&lock);
          else while (!omp_test_lock(&lock)) continue;
          counts[0]++;
          omp_unset_lock(&lock);

          omp_set_nest_lock(&nestable);
          omp_set_nest_lock(&nestable);
          counts[1]++;
          omp_unset_nest_lock(&nestable);
          counts[2]++;
          omp_unset_nest_lock(&nestable);
        }
      }
      CHECK(omp_test_lock(&held) && omp_test_nest_lock(&held_twice) == 1);
      omp_unset_lock(&held), omp_unset_nest_lock(&held_twice);
      omp_destroy_lock(&lock), omp_destroy_lock(&held);
      omp_destroy_nest_lock(&nestable), omp_destroy_nest_lock(&held_twice);
    }
    for (int i = 0; i < 3; i++) CHECK_EQUAL(counts[i], (size + stride - 1) / stride);
  }
}
