/* A dense matrix times a vector, with a team for each row. */

#include "bench.h"

void matvec(int m, int n, const double *restrict A, const double *restrict x, double *restrict y) {
#ifndef CUDA_TWIN
#pragma omp target teams distribute map(to: A[0:m*n], x[0:n]) map(tofrom: y[0:m])
  for (int i = 0; i < m; i++) {
    const double *row = A + (long)i * n;
    double s = 0;
#pragma omp parallel for reduction(+: s)
    for (int j = 0; j < n; j++) s += row[j] * x[j];
    y[i] = 0.5 * y[i] + s;
  }
#else
  LAUNCH("matvec", LINE(m), LINE(256), VALUE(n), ARRAY(A, m * n), ARRAY(x, n), ARRAY(y, m));
#endif
}

int main(int argc, char **argv) {
  int bad = 0;
  int m = SIZE(9, 1024, 16384), n = 4096;
  double *A = NEW(double, m * n), *x = NEW(double, n), *y = NEW(double, m);
  for (int i = 0; i < m * n; i++) A[i] = i / n;
  for (int j = 0; j < n; j++) x[j] = 1;
  for (int i = 0; i < m; i++) y[i] = 2;
  matvec(m, n, A, x, y);
  for (int i = 0; i < m; i++) bad += y[i] != 1 + i * n;
  TIME(matvec(m, n, A, x, y), 8.0 * m * n, A[0:m*n], x[0:n], y[0:m])
  return bad != 0;
}
