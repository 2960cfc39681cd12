// Teams that have no parallel region each run on one GPU thread, and still number and reduce as teams.
// seeds: 3
#include "check.h"

int main(void) {
  enum { COUNT = 1000 };
  long sum = 0;
  double least = 1e9;
  int bad = 0, teams = 0;
#pragma omp target teams distribute reduction(+ : sum, bad) reduction(min : least)
  for (int i = 0; i < COUNT; i++) {
    sum += i;
    least = least < (i - 700) * (i - 700) + 0.5 ? least : (i - 700) * (i - 700) + 0.5;
    bad += omp_get_num_threads() != 1 || omp_get_thread_num() || omp_get_team_num() >= omp_get_num_teams();
  }
  CHECK(sum == COUNT * (COUNT - 1) / 2 && least == 0.5 && !bad);
#pragma omp target teams distribute num_teams(5) reduction(max : teams)
  for (int i = 0; i < COUNT; i++) teams = omp_get_num_teams();
  CHECK_EQUAL(teams, 5);
}
