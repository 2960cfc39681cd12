// `critical` excludes lanes of one warp too, wherever its name is used. `single`, `master` and `masked`
// run once, on the right thread.
// seeds: 3
#include "check.h"

static void add(int *count, int amount) {
#pragma omp critical
  *count += amount;
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int count = 0, singles = 0, masters = 0, masked = 0, unmasked = 0;
#pragma omp target parallel num_threads(size) map(count, singles, masters, masked, unmasked)
    {
      int me = omp_get_thread_num(), token = 0, pair[2] = {0};
      if (me % 3 == 0) {
#pragma omp critical(outer) hint(omp_sync_hint_contended)
#pragma omp critical
        count++;
      } else if (me % 3 == 1) {
        add(&count, 1000);
      }
      for (int round = 1; round <= 3; round++) {
#pragma omp single copyprivate(token, pair)
        token = ++singles, pair[1] = -token;
        CHECK(token == round && pair[1] == -round);
      }
#pragma omp single
      singles++;
      CHECK(singles == 4);
#pragma omp master
      masters += 1 + me;
#pragma omp masked filter(size - 1)
      masked += 1 + me;
#pragma omp masked filter(size)
      unmasked++;
    }
    CHECK_EQUAL(count, (size + 2) / 3 + 1000 * ((size + 1) / 3));
    CHECK(masters == 1 && masked == size && unmasked == 0);
  }
}
