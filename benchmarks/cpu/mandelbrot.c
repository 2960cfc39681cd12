/* Escape times: an inner loop whose length differs from one pixel to the next. */

#include "../kernels/bench.h"

enum { LONGEST = 200 };

static inline int escape_time(int n, int row, int column) {
  float re = 3.0f * column / n - 2, im = 3.0f * row / n - 1.5f, x = 0, y = 0;
  int steps = 0;
  for (; steps < LONGEST && x * x + y * y < 4; steps++) {
    float next = x * x - y * y + re;
    y = 2 * x * y + im, x = next;
  }
  return steps;
}

void mandelbrot(int n, int *restrict image) {
#pragma omp target teams distribute parallel for collapse(2) map(from: image[0:n*n])
  for (int row = 0; row < n; row++)
    for (int column = 0; column < n; column++) image[row * n + column] = escape_time(n, row, column);
}

int main(int argc, char **argv) {
  int differing = 0, n = 512, *image = NEW(int, n * n);
  mandelbrot(n, image);
  for (int i = 0; i < n * n; i++) differing += image[i] != escape_time(n, i / n, i % n);
  TIME(mandelbrot(n, image), 4.0 * n * n, image[0:n*n])
  /* At the set's edge, the count depends on which products are fused. */
  return differing > n * n / 200;
}
