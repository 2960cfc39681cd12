// y = y / 2 + A * x, with one block of 256 threads for each row.
#include "reduce.cuh"
extern "C" __global__ void __launch_bounds__(256) matvec(int n, const double *__restrict__ A, const double *__restrict__ x, double *__restrict__ y) {
  const double *row = A + (long)blockIdx.x * n;
  double s = 0;
  for (int j = threadIdx.x; j < n; j += 256) s += row[j] * x[j];
  s = block_sum(s);
  if (!threadIdx.x) y[blockIdx.x] = 0.5 * y[blockIdx.x] + s;
}
