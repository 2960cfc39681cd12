/* A multigrid-like cycle on each row. Its parallel regions lie in a recursive function, so it
 * needs generic mode. A row holds its finest level and then all the coarser ones. */

#include "bench.h"

#ifndef CUDA_TWIN
static void cycle(float *fine, int size) {
  if (size <= 256) return;
  float *coarse = fine + size;
#pragma omp parallel for
  for (int i = 0; i < size / 2; i++) coarse[i] = 0.5f * (fine[2 * i] + fine[2 * i + 1]);
  cycle(coarse, size / 2);
#pragma omp parallel for
  for (int i = 0; i < size; i++) fine[i] += coarse[i / 2];
}
#endif

void vcycle(int rows, int n, float *restrict levels) {
#ifndef CUDA_TWIN
#pragma omp target teams distribute map(tofrom: levels[0:rows*2*n])
  for (int row = 0; row < rows; row++) cycle(levels + row * 2 * n, n);
#else
  LAUNCH("vcycle", LINE(rows), LINE(256), VALUE(n), ARRAY(levels, rows * 2 * n));
#endif
}

int main(int argc, char **argv) {
  int bad = 0;
  int rows = SIZE(3, 256, 4096), n = 8192;
  float *levels = NEW(float, rows * 2 * n);
  for (int i = 0; i < rows * 2 * n; i++) levels[i] = i / (2 * n) % 100;
  vcycle(rows, n, levels);
  for (int row = 0; row < rows; row++)
    for (int i = 0; i < n; i++) bad += levels[row * 2 * n + i] != 6 * (row % 100);
  TIME(vcycle(rows, n, levels), 16.0 * rows * n, levels[0:rows*2*n])
  return bad != 0;
}
