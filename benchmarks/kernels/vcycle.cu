// One block for each row, with loops in place of the recursion.
extern "C" __global__ void __launch_bounds__(256) vcycle(int n, float *levels) {
  float *fine = levels + blockIdx.x * 2 * n;
  int size = n;
  for (; size > 256; fine += size, size /= 2) {
    for (int i = threadIdx.x; i < size / 2; i += 256)
      fine[size + i] = 0.5f * (fine[2 * i] + fine[2 * i + 1]);
    __syncthreads();
  }
  while (size < n) {
    size *= 2, fine -= size;
    for (int i = threadIdx.x; i < size; i += 256) fine[i] += fine[size + i / 2];
    __syncthreads();
  }
}
