// Jacobi sweeps over a grid: statically scheduled loops, and a reduction.
#include <math.h>
#include <stdlib.h>

enum { SWEEPS = 1500 };

static double sweep(int size, const double *from, double *to) {
#pragma omp parallel for
  for (int i = 1; i < size - 1; i++)
    for (int j = 1; j < size - 1; j++)
      to[i * size + j] = 0.25 * (from[i * size + j - 1] + from[i * size + j + 1] +
                                 from[(i - 1) * size + j] + from[(i + 1) * size + j]);
  double change = 0;
#pragma omp parallel for simd reduction(+ : change)
  for (int cell = 0; cell < size * size; cell++) change += fabs(to[cell] - from[cell]);
  return change;
}

int main(int argc, char **argv) {
  int size = argc > 1 ? atoi(argv[1]) : 600;
  double *grids[2];
  for (int which = 0; which < 2; which++) {
    grids[which] = malloc(sizeof(double) * size * size);
    for (int cell = 0; cell < size * size; cell++) grids[which][cell] = cell < size ? 2 : 1;
  }
  double first = sweep(size, grids[0], grids[1]), last = first;
  for (int step = 1; step < SWEEPS; step++) last = sweep(size, grids[step % 2], grids[1 - step % 2]);
  return !(first == 0.25 * (size - 2) && last > 0 && last < first / 10);
}
