// The length counts the rows of a flat matrix, and not its elements.
#include <stdlib.h>
int main(void) {
  int n = 16, *matrix = calloc(n * n, sizeof *matrix);
#ifdef FIXED
#pragma omp target teams distribute parallel for collapse(2) map(matrix[0 : n * n])
#else
#pragma omp target teams distribute parallel for collapse(2) map(matrix[0 : n])
#endif
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      matrix[i * n + j] = i + j; // error: out-of-bounds matrix
  return matrix[n * n - 1] != 30;
}
