// A dot product: a grid-stride loop in blocks of 256 threads, then one atomic for each block.
#include "reduce.cuh"
extern "C" __global__ void __launch_bounds__(256) dot(int n, const double *__restrict__ x, const double *__restrict__ y, double *r) {
  double s = 0;
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) s += x[i] * y[i];
  s = block_sum(s);
  if (!threadIdx.x) atomicAdd(r, s);
}
