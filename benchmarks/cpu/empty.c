/* A thousand regions that give each core next to nothing to do. With -DPLAIN_PARALLEL they are
 * `parallel for`, which is what the target regions are measured against. */

#include "../kernels/bench.h"
#include <omp.h>

#ifndef WORK
#define WORK(count) count++
#endif

enum { REGIONS = 1000, LINE_OF_INTS = 32 };

void empty(int n, int *counts) {
  for (int region = 0; region < REGIONS; region++) {
#ifdef PLAIN_PARALLEL
#pragma omp parallel for
#else
#pragma omp target teams distribute parallel for map(tofrom: counts[0:n*LINE_OF_INTS])
#endif
    for (int i = 0; i < n; i++) WORK(counts[i * LINE_OF_INTS]);
  }
}

int main(int argc, char **argv) {
  int bad = 0, n = omp_get_max_threads(), *counts = NEW(int, n * LINE_OF_INTS);
  empty(n, counts);
  for (int i = 0; i < n; i++) bad += counts[i * LINE_OF_INTS] != REGIONS;
  TIME(empty(n, counts), 0, counts[0:n*LINE_OF_INTS])
  return bad != 0;
}
