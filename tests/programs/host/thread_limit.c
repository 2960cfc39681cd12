// On the host `thread_limit` only lowers what OMP_NUM_THREADS or `num_threads` asks for.
// devices: host
// levels: -O2
// generic: no
// not-cpu: OMP_NUM_THREADS does not bound a device's teams
// env: OMP_NUM_THREADS=3
#include "check.h"

static int team_size(int limit, int request) {
  int size = 0;
#pragma omp target teams num_teams(2) thread_limit(limit) map(size)
  {
    int foreseen = omp_get_max_threads();
#pragma omp parallel num_threads(request ? request : foreseen)
#pragma omp masked
    size = omp_get_num_threads();
#pragma omp parallel
    CHECK_EQUAL(omp_get_num_threads(), foreseen);
  }
  return size;
}

int main(void) {
  for (int is_in_task = 0; is_in_task < 2; is_in_task++) {
#pragma omp parallel num_threads(2) if (is_in_task)
#pragma omp single
    {
      CHECK_EQUAL(team_size(64, 0), 3);
      CHECK_EQUAL(team_size(2, 0), 2);
      CHECK_EQUAL(team_size(64, 20), 20);
      CHECK_EQUAL(team_size(8, 20), 8);
    }
  }
  omp_set_num_threads(1);
  CHECK_EQUAL(team_size(64, 0), 1);
  CHECK_EQUAL(omp_get_max_threads(), 1);
}
