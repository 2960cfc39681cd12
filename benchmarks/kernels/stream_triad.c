/* STREAM's triad. Like BabelStream, it does not say `restrict`. */

#include "bench.h"

void stream_triad(int n, const double *a, const double *b, double *c) {
#ifndef CUDA_TWIN
#pragma omp target teams distribute parallel for simd map(to: a[0:n], b[0:n]) map(from: c[0:n])
  for (int i = 0; i < n; i++) c[i] = a[i] + 0.5 * b[i];
#else
  LAUNCH("stream_triad", LINE(BLOCKS(n, 256)), LINE(256), VALUE(n),
         ARRAY(a, n), ARRAY(b, n), ARRAY(c, n));
#endif
}

int main(int argc, char **argv) {
  int bad = 0;
  int n = SIZE(40000, 1 << 23, 1 << 26);
  double *a = NEW(double, n), *b = NEW(double, n), *c = NEW(double, n);
  for (int i = 0; i < n; i++) a[i] = i, b[i] = i % 7;
  stream_triad(n, a, b, c);
  for (int i = 0; i < n; i++) bad += c[i] != a[i] + 0.5 * b[i];
  TIME(stream_triad(n, a, b, c), 24.0 * n, a[0:n], b[0:n], c[0:n])
  return bad != 0;
}
