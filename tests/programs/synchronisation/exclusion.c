// `critical` and locks exclude lanes of one warp too; `single` and `masked` run once.
// seeds: 2
#include "check.h"

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int critical = 0, locked = 0, singles = 0, masked = -1, wrong = 0;
#pragma omp target teams num_teams(1) thread_limit(size) map(critical, locked, singles, masked, wrong)
    {
      omp_lock_t lock;
      omp_init_lock(&lock);
#pragma omp parallel num_threads(size)
      {
        int me = omp_get_thread_num(), token = 0;
        if (me % 3 != 1) {
#pragma omp critical(outer)
#pragma omp critical
          critical++;
        }
        if (me < 40) {
          omp_set_lock(&lock);
          locked++;
          omp_unset_lock(&lock);
        }
        for (int round = 0; round < 3; round++) {
#pragma omp single copyprivate(token)
          token = ++singles;
        }
#pragma omp masked filter(size - 1)
        masked = me;
        if (token != 3) {
#pragma omp atomic write
          wrong = 1;
        }
      }
      omp_destroy_lock(&lock);
    }
    CHECK_EQUAL(critical, size - (size + 1) / 3);
    CHECK(locked == (size < 40 ? size : 40) && singles == 3 && masked == size - 1 && !wrong);
  }
}
