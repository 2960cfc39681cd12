#include <omp.h>

int scaled(int n);

int squared(int n) { return n * n; }

/* Fortran has mapped the array. */
void add_scaled(int *values, int count) {
#pragma omp target teams distribute parallel for map(present, alloc : values[:count])
  for (int i = 0; i < count; i++) values[i] += scaled(i + 1);
}
