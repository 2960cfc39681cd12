#include "reduce.cuh"

// One warp for each row.
extern "C" __global__ void __launch_bounds__(256)
spmv(int rows, const int *__restrict__ start, const int *__restrict__ column,
     const double *__restrict__ value, const double *__restrict__ x, double *__restrict__ y) {
  int i = blockIdx.x * 8 + threadIdx.x / 32, lane = threadIdx.x % 32;
  if (i >= rows) return;
  double sum = 0;
  for (int k = start[i] + lane, end = start[i + 1]; k < end; k += 32) sum += value[k] * x[column[k]];
  sum = warp_sum(sum);
  if (lane == 0) y[i] = sum;
}
