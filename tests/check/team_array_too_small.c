// The team has more threads than its array has elements.
#include <omp.h>

#ifdef FIXED
enum { THREADS = 64 };
#else
enum { THREADS = 96 };
#endif

int main(void) {
  int last;
#pragma omp target teams num_teams(1) thread_limit(THREADS) map(from : last)
  {
    int slots[64];
#pragma omp parallel num_threads(THREADS)
    slots[omp_get_thread_num()] = 1; // error: out-of-bounds slots
    last = slots[63];
  }
  return last != 1;
}
