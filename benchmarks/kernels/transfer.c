/* The rate of a copy from pageable memory to the device. */

#include "bench.h"

int main(int argc, char **argv) {
  int n = SIZE(40000, 1 << 20, 1 << 28);
  char *x = NEW(char, n);
  for (int i = 0; i < n; i++) x[i] = 1;
#ifndef CUDA_TWIN
#pragma omp target map(tofrom: x[0:n])
  x[0]++;
  TIME(PRAGMA(omp target update to(x[0:n])), n, x[0:n])
#else
  LAUNCH("transfer", LINE(1), LINE(1), ARRAY(x, n));
  if (argc > 1)
    PRINT_TIME(DRIVER(cuMemcpyHtoD_v2, twin.values[0], x, (size_t)n), n)
#endif
  return x[0] != 2;
}
