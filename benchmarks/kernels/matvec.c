// y = y / 2 + A * x: teams over the rows, and a reduction within each.
void matvec(int m, int n, const double *restrict A, const double *restrict x, double *restrict y) {
#pragma omp target teams distribute map(to: A[0:m*n], x[0:n]) map(tofrom: y[0:m])
  for (int i = 0; i < m; i++) {
    const double *row = A + (long)i * n;
    double s = 0;
#pragma omp parallel for reduction(+: s)
    for (int j = 0; j < n; j++) s += row[j] * x[j];
    y[i] = 0.5 * y[i] + s;
  }
}
int main(void) {
  enum { M = 40, N = 300 }; static double A[M*N], x[N], y[M]; int bad = 0;
  for (int i = 0; i < M*N; i++) A[i] = i / N;
  for (int j = 0; j < N; j++) x[j] = 1;
  for (int i = 0; i < M; i++) y[i] = 2;
  matvec(M, N, A, x, y);
  for (int i = 0; i < M; i++) bad += y[i] != 1 + i * N;
  return bad != 0;
}
