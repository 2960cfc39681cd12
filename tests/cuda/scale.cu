// The CUDA half of `mixed.c`.
__global__ void twice(double *values, int count) {
  if (threadIdx.x < count)
    values[threadIdx.x] *= 2;
}

extern "C" void scale(double *on_device, int count) {
  twice<<<1, 32>>>(on_device, count);
  cudaDeviceSynchronize();
}

extern "C" double *from_cuda(const double *on_host, int count) {
  double *copy;
  cudaMalloc(&copy, count * sizeof(double));
  cudaMemcpy(copy, on_host, count * sizeof(double), cudaMemcpyHostToDevice); // stale-on-host values
  return copy;
}
