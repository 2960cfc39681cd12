// Threads read a team's tile before others have filled it.
#include <omp.h>

int main(void) {
  int out[4][64];
#pragma omp target teams num_teams(4) thread_limit(64) map(from : out)
  {
    int tile[64];
#pragma omp parallel num_threads(64)
    {
      int own = omp_get_thread_num();
      tile[own] = own;
#ifdef FIXED
#pragma omp barrier
#endif
      out[omp_get_team_num()][own] = tile[own ^ 1]; // error: data-race tile
    }
  }
  return out[3][2] != 3;
}
