// Nothing maps what the pointer points at.
#include <stdlib.h>
int main(void) {
  int n = 100, *data = calloc(n, sizeof *data);
#ifdef FIXED
#pragma omp target teams distribute parallel for map(data[0 : n])
#else
#pragma omp target teams distribute parallel for
#endif
  for (int i = 0; i < n; i++)
    data[i] = i; // error: host-pointer data
  return data[99] != 99;
}
