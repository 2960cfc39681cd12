// Streams and events. Without an argument all is in order; with one, the three waits are left out.
#include <stdio.h>

__global__ void fill(int *data) {
  data[threadIdx.x] = 1;
}

__global__ void add(int *to, const int *from) {
  to[threadIdx.x] += from[threadIdx.x]; // task-race a
}

__global__ void twice(int *data) {
  data[threadIdx.x] *= 2; // task-race b
}

__global__ void negate(int *data) {
  data[threadIdx.x] *= -1; // task-race c
}

int main(int count, char **) {
  bool waits = count == 1;
  int *a, *b, *c, *pinned, result[32];
  size_t size = sizeof result;
  cudaStream_t first, second, loose;
  cudaEvent_t filled;
  cudaMalloc(&a, size);
  cudaMalloc(&b, size);
  cudaMalloc(&c, size);
  cudaMallocHost(&pinned, size);
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  cudaStreamCreateWithFlags(&loose, cudaStreamNonBlocking);
  cudaEventCreate(&filled);

  // The default stream is in order with the two that block.
  cudaMemset(b, 0, size);
  fill<<<1, 32, 0, first>>>(a);
  cudaEventRecord(filled, first);
  if (waits)
    cudaStreamWaitEvent(second, filled);
  add<<<1, 32, 0, second>>>(b, a);
  cudaMemcpy(result, b, size, cudaMemcpyDeviceToHost);

  twice<<<1, 32, 0, loose>>>(b);
  if (waits)
    cudaStreamSynchronize(loose);
  cudaMemcpyAsync(pinned, b, size, cudaMemcpyDeviceToHost, first);
  cudaEventRecord(filled, first);
  cudaEventSynchronize(filled);
  cudaMemcpyAsync(c, pinned, size, cudaMemcpyHostToDevice, second); // task-race c
  if (waits)
    cudaDeviceSynchronize();
  negate<<<1, 32, 0, loose>>>(c);
  cudaMemcpyAsync(result, c, size, cudaMemcpyDeviceToHost, loose);
  fill<<<1, 32, 0, second>>>(c);
  printf("%d\n", result[31]);
}
