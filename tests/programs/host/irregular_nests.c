// A collapsed loop runs every iteration, however its bounds depend on the outer counters.
// warning: OpenMP wants the bounds of this loop in the form
#include "check.h"

static int bump(int i) { return i == 2 ? 9 : 1; }

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

// Compares a nest's sum on the host's threads, in tasks and in a kernel with its serial sum.
#define CHECK_NEST(depth, ...)                                                                     \
  do {                                                                                             \
    long serial = 0, sum = 0;                                                                      \
    __VA_ARGS__;                                                                                   \
    serial = sum, sum = 0;                                                                         \
    PRAGMA(omp parallel for collapse(depth) reduction(+ : sum) num_threads(3))                     \
    __VA_ARGS__;                                                                                   \
    CHECK_EQUAL(sum, serial);                                                                      \
    sum = 0;                                                                                       \
    PRAGMA(omp taskloop collapse(depth) reduction(+ : sum))                                        \
    __VA_ARGS__;                                                                                   \
    CHECK_EQUAL(sum, serial);                                                                      \
    sum = 0;                                                                                       \
    PRAGMA(omp target teams distribute parallel for collapse(depth) reduction(+ : sum))            \
    __VA_ARGS__;                                                                                   \
    CHECK_EQUAL(sum, serial);                                                                      \
  } while (0)

int main(void) {
  int n = 9, row[5] = {0, 3, 4, 9, 10}, length[4] = {1, 5, 5, 1};
  unsigned long size = 6;
  CHECK_NEST(2, for (int i = 0; i < 4; i++) for (int j = row[i]; j < row[i + 1]; j++) sum += j + 1);
  CHECK_NEST(2, for (int i = 0; i < n; i++) for (int j = 0; j < i * (n - 1 - i); j++) sum += j + 1);
  CHECK_NEST(2, for (int i = 4; i > 0; i--) for (int j = bump(i); j > 0; j -= 2) sum += j);
  CHECK_NEST(2, for (int i = 0; i < n; i++) for (int j = 0; j < i % 4; j++) sum += j + 1);
  // The bound would wrap around if the outer counter reached its own bound.
  CHECK_NEST(2, for (unsigned long i = 0; i < size; i++)
                  for (unsigned long j = 0; j < size - 1 - i; j++) sum += j + 1);
  CHECK_NEST(3, for (int i = 0; i < 4; i++) for (int j = 0; j < length[i]; j++)
                  for (int k = 0; k <= 2 * j; k++) sum += k + 1);

  int total = 0, last = -1;
#pragma omp parallel for collapse(2) reduction(+ : total) lastprivate(last)
  for (int *each = length; each < length + 4; each++)
    for (int j = 0; j < (int)*each; j++) total++, last = j + (each - length);
  CHECK_EQUAL(total, 12);
  CHECK_EQUAL(last, 3);
}
