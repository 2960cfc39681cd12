// y = a * x + y: one flat loop.
#include <stdio.h>
#include <stdlib.h>
#include <omp.h>
void saxpy(int n, float a, const float *restrict x, float *restrict y) {
#pragma omp target teams distribute parallel for map(to: x[0:n]) map(tofrom: y[0:n])
  for (int i = 0; i < n; i++) y[i] = a * x[i] + y[i];
}
int main(void) {
  int n = 1 << 16, bad = 0;
  float *x = malloc(n * sizeof *x), *y = malloc(n * sizeof *y);
  for (int i = 0; i < n; i++) x[i] = i, y[i] = 1;
  saxpy(n, 2, x, y);
  for (int i = 0; i < n; i++) bad += y[i] != 2.0f * i + 1;
  printf("saxpy bad=%d devices=%d\n", bad, omp_get_num_devices());
  return bad != 0;
}
