// The host looks at a result before its data region ends.
#include <stdio.h>
int main(void) {
  double field[16] = {0};
#pragma omp target data map(field)
  {
#pragma omp target
    field[2] = 1.5;
#ifdef FIXED
#pragma omp target update from(field[2 : 1])
#endif
    printf("%g\n", field[2]); // error: stale-on-host field
  }
}
