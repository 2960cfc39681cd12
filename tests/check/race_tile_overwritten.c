// The next round refills the tile while other threads still read it.
#include <omp.h>

int main(void) {
  int sums[64] = {0};
#pragma omp target teams num_teams(1) thread_limit(64)
  {
    int tile[64];
#pragma omp parallel num_threads(64)
    for (int round = 0; round < 3; round++) {
      int own = omp_get_thread_num();
      tile[own] = round;
#pragma omp barrier
      sums[own] += tile[63 - own]; // error: data-race tile
#ifdef FIXED
#pragma omp barrier
#endif
    }
  }
  return sums[0] != 3;
}
