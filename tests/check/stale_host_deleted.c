// `delete` drops the results.
#include <stdlib.h>
int main(void) {
  int *a = calloc(8, sizeof *a);
#pragma omp target enter data map(to : a[0 : 8])
#pragma omp target
  a[7] = 1;
#ifdef FIXED
#pragma omp target exit data map(from : a[0 : 8])
#else
#pragma omp target exit data map(delete : a[0 : 8])
#endif
  return a[7] != 1; // error: stale-on-host a
}
