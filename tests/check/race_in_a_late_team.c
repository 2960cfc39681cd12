// Races within one of the last teams, whose threads otherwise keep to their own elements.
#include <omp.h>

#ifdef FIXED
#define FAULTY 0
#else
#define FAULTY (omp_get_team_num() == TEAMS - 2)
#endif

enum { TEAMS = 600, SIZE = 64 };
static int a[TEAMS][SIZE], b[TEAMS][SIZE], c[TEAMS][SIZE], d[TEAMS][SIZE];

int main(void) {
#pragma omp target teams num_teams(TEAMS) thread_limit(SIZE)
#pragma omp parallel num_threads(SIZE)
  {
    int team = omp_get_team_num(), own = omp_get_thread_num(), other = FAULTY ? own % 32 : own;
    int shifted = FAULTY && own >= 32 ? own - 3 : own;
    a[team][shifted] = own; // error: data-race a
    b[team][other] += own;  // error: data-race b
    c[team][own] = own;
#pragma omp barrier
    d[team][own] = c[team][own];
    if (FAULTY && own == 40)
      c[team][8] = -1; // error: data-race c
  }
  return d[TEAMS - 2][8] != 8;
}
