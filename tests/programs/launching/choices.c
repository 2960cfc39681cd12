// The launch follows `device_type`, a metadirective's `teams`, and the forms of `num_threads`.
// stderr: fewer threads than wanted
#include "check.h"

#define NOT_ON_A_GPU getenv("WARPLINE_DEVICE")

static int teams_run(int wants_teams, int count) {
  int runs = 0;
#pragma omp target map(runs)
#pragma omp metadirective when(user = {condition(wants_teams)} : teams num_teams(count)) otherwise(nothing)
  {
#pragma omp atomic
    runs++;
  }
  return runs;
}

int main(void) {
  CHECK(teams_run(1, 3) == 3 && teams_run(0, 3) == 1);

  int on_host = 0;
#pragma omp target device_type(host) map(on_host)
  on_host = omp_is_initial_device() && NOT_ON_A_GPU;
  CHECK(on_host);

  int size = 0, next = 0, inner = 5;
#pragma omp target parallel num_threads(strict : 6, inner) map(size, next)
#pragma omp single
  size = omp_get_num_threads(), next = omp_get_max_threads();
  CHECK(size == 6 && next == 5);

  int leaves = 0;
  omp_set_max_active_levels(3);
#pragma omp parallel num_threads(2, 1, 3) reduction(+ : leaves)
#pragma omp parallel reduction(+ : leaves)
#pragma omp parallel reduction(+ : leaves)
  leaves++;
  CHECK_EQUAL(leaves, 6);

  omp_set_max_active_levels(0);
#pragma omp parallel num_threads(strict : 2) severity(warning) message("fewer threads than wanted")
  leaves++;
  CHECK_EQUAL(leaves, 7);

  // The threads are already busy with the outer loop.
  int cells[6][4] = {0};
#pragma omp target teams loop
  for (int i = 0; i < 6; i++)
#pragma omp loop bind(parallel)
    for (int j = 0; j < 4; j++) cells[i][j]++;
  for (int i = 0; i < 24; i++) CHECK_EQUAL(cells[i / 4][i % 4], 1);
}
