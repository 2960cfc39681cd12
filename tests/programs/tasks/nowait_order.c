// OpenMP leaves the order of these regions open. On a device they keep that of their creation.
// devices: sim
// not-cpu: only a GPU keeps that order
// levels: -O2
// generic: no
#include "check.h"

int main(void) {
  unsigned first[1] = {1}, second[1] = {2}, expected[2] = {1, 2}, seen = 0;
#pragma omp target enter data map(to : first, second)
  for (unsigned step = 0; step < 100; step++) {
#pragma omp target nowait
    first[0] = 3 * first[0] + step;
#pragma omp target nowait
    second[0] = 5 * second[0] + first[0];
    expected[0] = 3 * expected[0] + step;
    expected[1] = 5 * expected[1] + expected[0];
  }
#pragma omp target map(from : seen)
  seen = second[0];
#pragma omp taskwait
  CHECK_EQUAL(seen, expected[1]);
}
