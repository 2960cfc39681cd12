// The CUDA-style idiom: an array for each team, filled and read across a barrier.
// seeds: 3
#include "check.h"

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int wrong = 0, teams = 0;
#pragma omp target teams num_teams(3) thread_limit(size) map(wrong, teams)
    {
      int tile[1024];
      int base = 1000 * omp_get_team_num();
#pragma omp atomic
      teams++;
#pragma omp parallel num_threads(size)
      {
        int me = omp_get_thread_num(), count = omp_get_num_threads();
        tile[me] = base + me;
#pragma omp barrier
        if (count != size || tile[count - 1 - me] != base + count - 1 - me) {
#pragma omp atomic
          wrong++;
        }
      }
    }
    CHECK(wrong == 0 && teams == 3);
  }
}
