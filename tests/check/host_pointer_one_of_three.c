// One of three arrays is left out of the clauses.
#include <stdlib.h>
int main(void) {
  int n = 64;
  float *a = calloc(n, sizeof *a), *b = calloc(n, sizeof *b), *c = calloc(n, sizeof *c);
  b[5] = 2;
#ifdef FIXED
#pragma omp target teams distribute parallel for map(to : a[0 : n], b[0 : n]) map(from : c[0 : n])
#else
#pragma omp target teams distribute parallel for map(to : a[0 : n]) map(from : c[0 : n])
#endif
  for (int i = 0; i < n; i++)
    c[i] = a[i] + b[i]; // error: host-pointer b
  return c[5] != 2;
}
