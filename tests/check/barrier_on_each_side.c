// Both sides of a branch have a barrier, but it is not the same one.
#include <omp.h>

int main(void) {
  int a[64] = {0};
#pragma omp target parallel num_threads(64)
  {
    int own = omp_get_thread_num();
#ifdef FIXED
    a[own] = own < 32 ? 1 : 2;
#pragma omp barrier
#else
    if (own < 32) {
      a[own] = 1;
#pragma omp barrier // error: divergent-barrier
    } else {
#pragma omp barrier
      a[own] = 2;
    }
#endif
  }
  return a[63] != 2;
}
