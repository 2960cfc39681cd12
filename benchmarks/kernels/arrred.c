/* The sums of the eight columns of a matrix, as an array reduction. */

#include "bench.h"

void arrred(int n, const float *restrict a, float *restrict s) {
#ifndef CUDA_TWIN
#pragma omp target teams distribute parallel for reduction(+: s[0:8]) map(to: a[0:n*8]) map(tofrom: s[0:8])
  for (int i = 0; i < n; i++)
    for (int k = 0; k < 8; k++) s[k] += a[i*8+k];
#else
  LAUNCH("arrred", resident_blocks(), LINE(256), VALUE(n), ARRAY(a, n * 8), ARRAY(s, 8));
#endif
}

int main(int argc, char **argv) {
  int bad = 0;
  int n = SIZE(4096, 1 << 21, 1 << 23);
  float *a = NEW(float, n * 8), *s = NEW(float, 8);
  for (int i = 0; i < n * 8; i++) a[i] = i % 8;
  arrred(n, a, s);
  for (int k = 0; k < 8; k++) bad += !(fabsf(s[k] - (float)k * n) <= 1e-4f * k * n);
  TIME(arrred(n, a, s), 32.0 * n, a[0:n*8], s[0:8])
  return bad != 0;
}
