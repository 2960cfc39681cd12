// Barriers in a loop and in a called function, in regions that have the whole team or part of it.
// Each team passes a different number of them.
// seeds: 3
#include "check.h"

enum { TEAMS = 3 };

static void rotate(int *cells) {
  int me = omp_get_thread_num(), next = cells[(me + 1) % omp_get_num_threads()];
#pragma omp barrier
  cells[me] = next;
#pragma omp barrier
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) for (int threads = size; threads > size / 3; threads -= (size + 1) / 2) {
    int cells[TEAMS][1024];
    for (int i = 0; i < TEAMS * 1024; i++) cells[i / 1024][i % 1024] = i % 1024;
#pragma omp target teams num_teams(TEAMS) thread_limit(size)
#pragma omp parallel num_threads(threads)
    for (int round = 0; round < 2 * omp_get_team_num(); round++) rotate(cells[omp_get_team_num()]);
    for (int team = 0; team < TEAMS; team++)
      for (int i = 0; i < size; i++) CHECK_EQUAL(cells[team][i], i < threads ? (i + 2 * team) % threads : i);
  }
}
