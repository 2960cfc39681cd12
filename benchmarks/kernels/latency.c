/* The least that a region on resident data can cost: one launch and one wait. */

#include "bench.h"

void latency(int *x) {
#ifndef CUDA_TWIN
#pragma omp target map(tofrom: x[0:1])
  x[0]++;
#else
  LAUNCH("latency", LINE(1), LINE(1), ARRAY(x, 1));
#endif
}

int main(int argc, char **argv) {
  int bad = 0;
  int *x = NEW(int, 1);
  latency(x);
  bad += *x != 1;
  TIME(latency(x), 0, x[0:1])
  return bad != 0;
}
