/* A sparse matrix in CSR form times a vector. Rows have 32 to 95 entries. */

#include "bench.h"

void spmv(int rows, const int *restrict start, const int *restrict column,
          const double *restrict value, const double *restrict x, double *restrict y) {
#ifndef CUDA_TWIN
#pragma omp target teams distribute map(from: y[0:rows]) \
    map(to: start[0:rows+1], column[0:start[rows]], value[0:start[rows]], x[0:rows])
  for (int i = 0; i < rows; i++) {
    double sum = 0;
#pragma omp parallel for reduction(+: sum)
    for (int k = start[i]; k < start[i+1]; k++) sum += value[k] * x[column[k]];
    y[i] = sum;
  }
#else
  LAUNCH("spmv", LINE(BLOCKS(rows, 8)), LINE(256), VALUE(rows), ARRAY(start, rows + 1),
         ARRAY(column, start[rows]), ARRAY(value, start[rows]), ARRAY(x, rows), ARRAY(y, rows));
#endif
}

int main(int argc, char **argv) {
  int bad = 0;
  int rows = SIZE(100, 1 << 15, 1 << 20);
  int *start = NEW(int, rows + 1);
  for (int i = 0; i < rows; i++) start[i+1] = start[i] + 32 + i * 37 % 64;
  int entries = start[rows], *column = NEW(int, entries);
  double *value = NEW(double, entries), *x = NEW(double, rows), *y = NEW(double, rows);
  for (int i = 0; i < rows; i++) {
    x[i] = i % 5;
    for (int k = start[i]; k < start[i+1]; k++)
      column[k] = (i + 3 * (k - start[i])) % rows, value[k] = k % 3;
  }
  spmv(rows, start, column, value, x, y);
  for (int i = 0; i < rows; i++) {
    double sum = 0;
    for (int k = start[i]; k < start[i+1]; k++) sum += value[k] * x[column[k]];
    bad += y[i] != sum;
  }
  TIME(spmv(rows, start, column, value, x, y), 12.0 * entries + 20.0 * rows, start[0:rows+1],
       column[0:entries], value[0:entries], x[0:rows], y[0:rows])
  return bad != 0;
}
