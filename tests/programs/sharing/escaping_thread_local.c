// One thread publishes the address of its local, and the others write through it.
// seeds: 3
#include "check.h"

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int seen = 0, *published;
#pragma omp target teams num_teams(1) thread_limit(size) map(seen) private(published)
#pragma omp parallel num_threads(size)
    {
      int local = 0;
      if (omp_get_thread_num() == size - 1) published = &local;
#pragma omp barrier
#pragma omp atomic
      *published += 1;
#pragma omp barrier
      if (omp_get_thread_num() == size - 1) seen = local;
    }
    CHECK_EQUAL(seen, size);
  }
}
