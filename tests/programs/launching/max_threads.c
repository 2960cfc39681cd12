// omp_get_max_threads() bounds the regions of later kernels, and is the size of a kernel's own.
// devices: sim
// not-cpu: its teams have the host's sizes
#include "check.h"

int main(void) {
  int serial, beside_small, in_teams, limited, promised, team, largest;
#pragma omp target map(from : serial)
  serial = omp_get_max_threads();
#pragma omp target parallel num_threads(2) map(from : beside_small)
#pragma omp masked
  beside_small = omp_get_max_threads();
#pragma omp target teams distribute map(from : in_teams)
  for (int i = 0; i < 1; i++) in_teams = omp_get_max_threads();
#pragma omp target thread_limit(48) map(from : limited)
  limited = omp_get_max_threads();
#pragma omp target parallel thread_limit(5000) map(from : largest)
#pragma omp masked
  largest = omp_get_num_threads();
  CHECK(largest > 1 && largest <= serial && largest <= beside_small && largest <= in_teams);
  CHECK_EQUAL(limited, 48);

#pragma omp target map(from : promised, team)
  {
    promised = omp_get_max_threads();
#pragma omp parallel
#pragma omp masked
    team = omp_get_num_threads();
  }
  CHECK(team > 1 && team == promised);
}
