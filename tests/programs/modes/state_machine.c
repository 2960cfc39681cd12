// Generic mode, which `omp_set_num_threads` calls for. Each team runs its own sequence of regions, of
// changing sizes, and team 0 runs none. The workers find them by direct calls and end with the kernel.
// seeds: 3
// ptx: order
// no-ptx: .callprototype
#include "check.h"

enum { TEAMS = 4 };

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int totals[TEAMS] = {0};
#pragma omp target teams num_teams(TEAMS) thread_limit(size)
    for (int round = 0, total = 0; round < omp_get_team_num(); round++) {
      int threads = round == 1 ? size / 2 + 1 : size, numbers[1024];
      omp_set_num_threads(threads);
#pragma omp parallel
      {
        CHECK(omp_get_num_threads() == threads);
        numbers[omp_get_thread_num()] = round + 1;
#pragma omp barrier
#pragma omp atomic
        total += numbers[threads - 1 - omp_get_thread_num()];
      }
      if (round == 2) {
#pragma omp parallel masked num_threads(size)
        total += 1000 * omp_get_num_threads();
      }
      totals[omp_get_team_num()] = total;
    }
    int two_rounds = size + 2 * (size / 2 + 1);
    CHECK(totals[0] == 0 && totals[1] == size && totals[2] == two_rounds);
    CHECK_EQUAL(totals[3], two_rounds + 1003 * size);
  }
}
