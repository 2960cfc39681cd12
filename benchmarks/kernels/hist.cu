// A histogram of bytes. Each block of 256 threads has its own bins in shared memory.
extern "C" __global__ void __launch_bounds__(256) hist(int n, const unsigned char *__restrict__ d, unsigned *h) {
  __shared__ unsigned b[256];
  b[threadIdx.x] = 0; __syncthreads();
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) atomicAdd(&b[d[i]], 1u);
  __syncthreads();
  if (b[threadIdx.x]) atomicAdd(&h[threadIdx.x], b[threadIdx.x]);
}
