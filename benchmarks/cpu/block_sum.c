/* The sum of each block of an array, by a tree in the team's memory. */

#include "../kernels/bench.h"
#include <omp.h>

enum { BLOCK = 256 };

void block_sum(int blocks, const float *restrict x, float *restrict sums) {
#ifndef OPENCL_TWIN
#pragma omp target teams num_teams(blocks) thread_limit(BLOCK) map(to: x[0:blocks*BLOCK]) map(from: sums[0:blocks])
  {
    float partial[BLOCK];
#pragma omp parallel num_threads(BLOCK)
    {
      int own = omp_get_thread_num();
      partial[own] = x[omp_get_team_num() * BLOCK + own];
#pragma omp barrier
      for (int reach = BLOCK / 2; reach > 0; reach /= 2) {
        if (own < reach) partial[own] += partial[own + reach];
#pragma omp barrier
      }
      if (own == 0) sums[omp_get_team_num()] = partial[0];
    }
  }
#else
  LAUNCH("block_sum", LINE(blocks), LINE(BLOCK), ARRAY(x, blocks * BLOCK), ARRAY(sums, blocks));
#endif
}

int main(int argc, char **argv) {
  int bad = 0, blocks = 1 << 13, n = blocks * BLOCK;
  float *x = NEW(float, n), *sums = NEW(float, blocks), *expected = NEW(float, blocks);
  for (int i = 0; i < n; i++) expected[i / BLOCK] += x[i] = i % 37;
  block_sum(blocks, x, sums);
  for (int i = 0; i < blocks; i++) bad += sums[i] != expected[i];
  TIME(block_sum(blocks, x, sums), 4.0 * n, x[0:n], sums[0:blocks])
  return bad != 0;
}
