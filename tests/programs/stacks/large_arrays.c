// Large private arrays, shared ones and reduction sections work with no setting, and take no large frame.
// stack: 16384
#include "check.h"

enum { BINS = 3000, FIXED = 100000 };
static double bins[BINS];

__attribute__((noinline)) static long ends(int length, int value) {
  volatile int cells[length];
  cells[0] = value, cells[length - 1] = length;
  return length == 1 ? value + 1 : cells[0] + cells[length - 1];
}

int main(int count, char **) {
  // The lengths are looked up, so nothing foresees them. They rise, so each outgrows the last block.
  enum { N = 600 };
  int lengths[N];
  long sum = 0, expected = 0;
  for (int i = 0; i < N; i++) expected += 3 * i + (lengths[i] = 1 + i * 300);
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(40) reduction(+ : sum)
  for (int i = 0; i < N; i++) {
    volatile int fixed[FIXED];
    fixed[i] = fixed[FIXED - 1 - i] = i;
    sum += ends(lengths[i], i) + fixed[i] + fixed[FIXED - 1 - i];
  }
  CHECK_EQUAL(sum, expected);

  // A team's array of 40 MB, and one of 100 KB for each thread that its neighbour reads.
  int length = 10000000 * count;
  sum = 0;
#pragma omp target teams num_teams(2) thread_limit(33) reduction(+ : sum)
  for (int round = 0; round < 2; round++) {
    int cells[length], *published[33];
#pragma omp parallel num_threads(33) reduction(+ : sum)
    {
      int me = omp_get_thread_num(), own[length / 400];
      cells[length - 1 - me] = own[length / 400 - 1] = me;
      published[me] = own;
#pragma omp barrier
      sum += cells[length - 33 + me] + published[32 - me][length / 400 - 1];
#pragma omp barrier
    }
  }
  CHECK_EQUAL(sum, 2 * 2 * 33 * 32);

  int n = 2500 * count, *counts = calloc(n, sizeof *counts);
#pragma omp target teams distribute parallel for reduction(+ : bins, counts[0 : n]) num_teams(2) thread_limit(5)
  for (int i = 0; i < BINS * 5; i++) bins[i * 7 % BINS] += 1, counts[i % n]++;
  for (int i = 0; i < BINS; i++) CHECK(bins[i] == 5 && counts[i % n] == 6);
}
