// The last steps of a tree reduction assume that a warp runs in lockstep.
#include <omp.h>

int main(void) {
  int total;
#pragma omp target teams num_teams(1) thread_limit(32) map(from : total)
  {
    int partial[32];
#pragma omp parallel num_threads(32)
    {
      int own = omp_get_thread_num();
      partial[own] = own;
#pragma omp barrier
      for (int step = 16; step > 0; step /= 2) {
        if (own < step)
          partial[own] += partial[own + step]; // error: data-race partial
#ifdef FIXED
#pragma omp barrier
#endif
      }
    }
    total = partial[0];
  }
  return total != 496;
}
