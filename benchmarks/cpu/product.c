/* A plain matrix product, with one iteration for each element of the result. */

#include "../kernels/bench.h"

void product(int n, const float *restrict a, const float *restrict b, float *restrict c) {
#pragma omp target teams distribute parallel for collapse(2) map(to: a[0:n*n], b[0:n*n]) map(from: c[0:n*n])
  for (int row = 0; row < n; row++)
    for (int column = 0; column < n; column++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
      c[row * n + column] = sum;
    }
}

int main(int argc, char **argv) {
  int bad = 0, n = argc > 2 ? atoi(argv[2]) : 300;
  float *a = NEW(float, n * n), *b = NEW(float, n * n), *c = NEW(float, n * n);
  for (int i = 0; i < n * n; i++) a[i] = i / n % 5, b[i] = i % n % 3;
  product(n, a, b, c);
  for (int i = 0; i < n * n; i++) bad += c[i] != n * a[i] * b[i];
  TIME(product(n, a, b, c), 12.0 * n * n, a[0:n*n], b[0:n*n], c[0:n*n])
  return bad != 0;
}
