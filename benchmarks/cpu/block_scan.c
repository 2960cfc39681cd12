/* The running sums within each block of an array, by doubling. */

#include "../kernels/bench.h"
#include <omp.h>

enum { BLOCK = 256 };

void block_scan(int blocks, const int *restrict x, int *restrict sums) {
#ifndef OPENCL_TWIN
#pragma omp target teams num_teams(blocks) thread_limit(BLOCK) \
    map(to: x[0:blocks*BLOCK]) map(from: sums[0:blocks*BLOCK])
  {
    int partial[BLOCK];
#pragma omp parallel num_threads(BLOCK)
    {
      int own = omp_get_thread_num(), at = omp_get_team_num() * BLOCK + own, sum = x[at];
      for (int reach = 1; reach < BLOCK; reach *= 2) {
        partial[own] = sum;
#pragma omp barrier
        if (own >= reach) sum += partial[own - reach];
#pragma omp barrier
      }
      sums[at] = sum;
    }
  }
#else
  LAUNCH("block_scan", LINE(blocks), LINE(BLOCK), ARRAY(x, blocks * BLOCK), ARRAY(sums, blocks * BLOCK));
#endif
}

int main(int argc, char **argv) {
  int bad = 0, blocks = 1 << 13, n = blocks * BLOCK;
  int *x = NEW(int, n), *sums = NEW(int, n);
  for (int i = 0; i < n; i++) x[i] = i % 37;
  block_scan(blocks, x, sums);
  for (int i = 0, sum = 0; i < n; i++) bad += sums[i] != (sum = x[i] + (i % BLOCK ? sum : 0));
  TIME(block_scan(blocks, x, sums), 8.0 * n, x[0:n], sums[0:n])
  return bad != 0;
}
