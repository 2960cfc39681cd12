// The host copies results that it has not received.
#include <string.h>
int main(void) {
  int live[64] = {0}, saved[64];
#pragma omp target data map(live)
  {
#pragma omp target
    live[60] = 6;
#ifdef FIXED
#pragma omp target update from(live)
#endif
    memcpy(saved, live, sizeof live); // error: stale-on-host live
  }
  return saved[60] != 6;
}
