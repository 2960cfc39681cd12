/* A histogram of bytes. */

#include "bench.h"

void hist(int n, const unsigned char *restrict d, unsigned *restrict h) {
#ifndef CUDA_TWIN
#pragma omp target teams distribute parallel for map(to: d[0:n]) map(tofrom: h[0:256])
  for (int i = 0; i < n; i++) {
#pragma omp atomic update
    h[d[i]]++;
  }
#else
  LAUNCH("hist", resident_blocks(), LINE(256), VALUE(n), ARRAY(d, n), ARRAY(h, 256));
#endif
}

int main(int argc, char **argv) {
  int bad = 0;
  int n = SIZE(40000, 1 << 23, 1 << 26);
  unsigned char *d = NEW(unsigned char, n);
  unsigned *h = NEW(unsigned, 256), *expected = NEW(unsigned, 256);
  for (unsigned i = 0; i < (unsigned)n; i++) expected[d[i] = i * i * 2654435761u >> 24]++;
  hist(n, d, h);
  for (int i = 0; i < 256; i++) bad += h[i] != expected[i];
  TIME(hist(n, d, h), n, d[0:n], h[0:256])
  return bad != 0;
}
