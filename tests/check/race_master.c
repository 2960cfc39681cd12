// Unlike `single`, `master` has no barrier at its end.
#include <omp.h>

int main(void) {
  int scale = 0, out[64];
#pragma omp target parallel num_threads(64) map(tofrom : scale) map(from : out)
  {
#ifdef FIXED
#pragma omp single
#else
#pragma omp master
#endif
    scale = 3;
    out[omp_get_thread_num()] = scale; // error: data-race scale
  }
  return out[63] != 3;
}
