// Host threads map shared and separate data at once.
// levels: -O2
// env: WARPLINE_POOL=on
#include "check.h"

enum { THREADS = 4, ROUNDS = 20, LENGTH = 20000 };

int main(void) {
  static int table[LENGTH];
  int sums[THREADS] = {0};
  for (int i = 0; i < LENGTH; i++) table[i] = i;
#pragma omp parallel for num_threads(THREADS)
  for (int thread = 0; thread < THREADS; thread++)
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp target map(to : table) map(sums[thread : 1])
      sums[thread] += table[LENGTH - 1 - thread];
    }
  for (int thread = 0; thread < THREADS; thread++)
    CHECK_EQUAL(sums[thread], ROUNDS * (LENGTH - 1 - thread));
  CHECK_EQUAL(omp_target_is_present(table, 0), !wants_device());
}
