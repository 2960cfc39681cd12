/* STREAM's mul. Like BabelStream, it does not say `restrict`. */

#include "bench.h"

void stream_mul(int n, const double *a, double *c) {
#ifndef CUDA_TWIN
#pragma omp target teams distribute parallel for simd map(to: a[0:n]) map(from: c[0:n])
  for (int i = 0; i < n; i++) c[i] = 0.5 * a[i];
#else
  LAUNCH("stream_mul", LINE(BLOCKS(n, 256)), LINE(256), VALUE(n),
         ARRAY(a, n), ARRAY(c, n));
#endif
}

int main(int argc, char **argv) {
  int bad = 0;
  int n = SIZE(40000, 1 << 23, 1 << 26);
  double *a = NEW(double, n), *c = NEW(double, n);
  for (int i = 0; i < n; i++) a[i] = i;
  stream_mul(n, a, c);
  for (int i = 0; i < n; i++) bad += c[i] != 0.5 * a[i];
  TIME(stream_mul(n, a, c), 16.0 * n, a[0:n], c[0:n])
  return bad != 0;
}
