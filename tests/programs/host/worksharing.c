// Host worksharing, thread-private data and doacross loops.
// devices: host
#include "check.h"

int mine = 1;
#pragma omp threadprivate(mine)

int main(void) {
  long sum = 0;
  int wrong = 0, wave[9][9] = {0};
  mine = 5;
#pragma omp parallel num_threads(3) copyin(mine) reduction(+ : wrong)
  {
    mine += omp_get_thread_num();
#pragma omp for schedule(dynamic, 3) reduction(+ : sum) nowait
    for (unsigned long i = 0; i < 100; i++) sum += i;
#pragma omp barrier
#pragma omp for schedule(guided) reduction(+ : sum)
    for (unsigned i = 100; i > 0; i--) sum += i;
#pragma omp scope reduction(+ : sum)
    sum += mine;
    wrong += sum != 10018;
#pragma omp for ordered(2) schedule(static, 1)
    for (int i = 1; i < 9; i++)
      for (int j = 1; j < 9; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
        wave[i][j] = 1 + (wave[i - 1][j] > wave[i][j - 1] ? wave[i - 1][j] : wave[i][j - 1]);
#pragma omp ordered depend(source)
      }
  }
  CHECK(!wrong && wave[8][8] == 15 && mine == 5);

  int teams = 0;
#pragma omp teams num_teams(3) reduction(+ : teams)
  teams += 1 << omp_get_team_num();
  CHECK_EQUAL(teams, 7);
}
