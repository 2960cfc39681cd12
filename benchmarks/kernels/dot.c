// A dot product: a scalar reduction.
double dot(int n, const double *restrict x, const double *restrict y) {
  double s = 0;
#pragma omp target teams distribute parallel for reduction(+: s) map(to: x[0:n], y[0:n])
  for (int i = 0; i < n; i++) s += x[i] * y[i];
  return s;
}
int main(void) {
  enum { N = 1 << 14 }; static double x[N], y[N];
  for (int i = 0; i < N; i++) x[i] = i, y[i] = 2;
  return dot(N, x, y) != (double)N * (N - 1);
}
