// A spin lock of one byte excludes, and the checker sees that it does, wherever in its word it lies.
// seeds: 2
#include "check.h"

int main(void) {
  _Alignas(4) char locks[4] = {0};
  int counts[4] = {0};
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(7)
  for (int i = 0; i < 40; i++) {
    char *lock = &locks[i % 4];
    while (__atomic_test_and_set(lock, __ATOMIC_ACQUIRE)) {}
    counts[i % 4]++;
    __atomic_clear(lock, __ATOMIC_RELEASE);
  }
  for (int i = 0; i < 4; i++) CHECK_EQUAL(counts[i], 10);
}
