/* A seven-point stencil on a cube. */

#include "bench.h"

void stencil3d(int n, const double *restrict in, double *restrict out) {
#ifndef CUDA_TWIN
#pragma omp target teams distribute parallel for collapse(3) \
    map(to: in[0:n*n*n]) map(tofrom: out[0:n*n*n])
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      for (int k = 1; k < n - 1; k++) {
        int at = (i * n + j) * n + k;
        out[at] = 0.25 * in[at] +
                  0.125 * (in[at-1] + in[at+1] + in[at-n] + in[at+n] + in[at-n*n] + in[at+n*n]);
      }
#else
  Extent grid = {BLOCKS(n - 2, 32), BLOCKS(n - 2, 8), n - 2}, block = {32, 8, 1};
  LAUNCH("stencil3d", grid, block, VALUE(n), ARRAY(in, n * n * n), ARRAY(out, n * n * n));
#endif
}

int main(int argc, char **argv) {
  int bad = 0;
  int n = SIZE(21, 160, 384), cells = n * n * n;
  double *a = NEW(double, cells), *b = NEW(double, cells);
  for (int i = 0; i < cells; i++) a[i] = i;
  stencil3d(n, a, b);
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      for (int k = 1; k < n - 1; k++) bad += b[(i * n + j) * n + k] != a[(i * n + j) * n + k];
  TIME(stencil3d(n, a, b), 16.0 * cells, a[0:cells], b[0:cells])
  return bad != 0;
}
