// Memory is freed while it is still mapped.
#include <stdlib.h>

// Each call's array has the same address.
__attribute__((noinline)) static double through_device(double value) {
  double a[1] = {value};
#pragma omp target enter data map(to : a) // error: stale-on-device a
#pragma omp target map(from : value)
  value = a[0];
#ifdef FIXED
#pragma omp target exit data map(delete : a)
#endif
  return value;
}

int main(void) {
  double sum = through_device(1) + through_device(2), two[1] = {0};

  // The bits of this value are like those of a device's address.
#pragma omp target data map(to : two)
  {
#pragma omp target
    two[0] = 2;
#ifdef FIXED
#pragma omp target update from(two)
#endif
    sum += two[0]; // error: stale-on-host two
  }

  double *b = calloc(100, sizeof *b);
#pragma omp target data map(tofrom : b[0 : 100])
  {
#ifndef FIXED
    free(b); // error: host-overrun b
#endif
  }
  return sum != 5;
}
