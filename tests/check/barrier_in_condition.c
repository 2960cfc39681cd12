// Only the threads that have an element reach the barrier.
#include <omp.h>

int main(void) {
  int a[40] = {0};
#pragma omp target parallel num_threads(64)
  {
    int own = omp_get_thread_num();
    if (own < 40) {
      a[own] = own;
#ifdef FIXED
    }
    {
#endif
#pragma omp barrier // error: divergent-barrier
    }
  }
  return a[39] != 39;
}
