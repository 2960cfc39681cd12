extern "C" __global__ void stream_mul(int n, const double *__restrict__ a,
    double *__restrict__ c) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = 0.5 * a[i];
}
