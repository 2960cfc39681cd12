#include "reduce.cuh"

extern "C" __global__ void __launch_bounds__(256)
stream_dot(long n, const double *__restrict__ a, const double *__restrict__ b, double *result) {
  double sum = 0;
  for (long i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) sum += a[i] * b[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(result, sum);
}
