// A thread with nothing to do leaves the function before its barrier.
#include <omp.h>

static void fill(int *a, int count) {
  int own = omp_get_thread_num();
#ifndef FIXED
  if (own >= count)
    return;
#endif
  if (own < count)
    a[own] = own;
#pragma omp barrier // error: divergent-barrier
}

int main(void) {
  int a[5], result;
#pragma omp target map(from : a, result)
  {
#pragma omp parallel num_threads(7)
    fill(a, 5);
    result = a[4];
  }
  return result != 4;
}
