// The host clears its own copy of an accumulator.
#include <string.h>
int main(void) {
  int bins[4] = {5, 5, 5, 5};
#pragma omp target data map(bins)
  {
    memset(bins, 0, sizeof bins);
#ifdef FIXED
#pragma omp target update to(bins)
#endif
#pragma omp target
    bins[1] += 1; // error: stale-on-device bins
  }
  return bins[1] != 1;
}
