// The allocation counts elements where `malloc` wants bytes.
#include <stdlib.h>
#ifdef FIXED
#define SIZE (64 * sizeof(int))
#else
#define SIZE 64
#endif
int main(void) {
  int *cells = malloc(SIZE);
#pragma omp target map(from: cells[0:64]) // error: host-overrun cells
  for (int i = 0; i < 64; i++)
    cells[i] = i;
  int last = cells[63];
  free(cells);
  return last != 63;
}
