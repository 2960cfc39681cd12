// Some threads go round the loop once more than the others.
#include <omp.h>

#ifdef FIXED
enum { COUNT = 128 };
#else
enum { COUNT = 96 };
#endif

int main(void) {
  int a[COUNT];
#pragma omp target teams num_teams(1) thread_limit(64) map(from : a)
#pragma omp parallel
  for (int i = omp_get_thread_num(); i < COUNT; i += omp_get_num_threads()) {
    a[i] = i;
#pragma omp barrier // error: divergent-barrier
  }
  return a[70] != 70;
}
