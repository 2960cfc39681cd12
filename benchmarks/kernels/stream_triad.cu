extern "C" __global__ void stream_triad(int n, const double *__restrict__ a, const double *__restrict__ b,
    double *__restrict__ c) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + 0.5 * b[i];
}
