/* y = a x + y. */

#include "bench.h"

void saxpy(int n, float a, const float *restrict x, float *restrict y) {
#ifndef CUDA_TWIN
#pragma omp target teams distribute parallel for map(to: x[0:n]) map(tofrom: y[0:n])
  for (int i = 0; i < n; i++) y[i] = a * x[i] + y[i];
#else
  LAUNCH("saxpy", LINE(BLOCKS(n, 256)), LINE(256), VALUE(n), VALUE(a), ARRAY(x, n), ARRAY(y, n));
#endif
}

int main(int argc, char **argv) {
  int bad = 0;
  int n = SIZE(40000, 1 << 23, 1 << 26);
  float *x = NEW(float, n), *y = NEW(float, n);
  for (int i = 0; i < n; i++) x[i] = i % 1000, y[i] = 1;
  saxpy(n, 2, x, y);
  for (int i = 0; i < n; i++) bad += y[i] != 2 * x[i] + 1;
  TIME(saxpy(n, 2, x, y), 12.0 * n, x[0:n], y[0:n])
  return bad != 0;
}
