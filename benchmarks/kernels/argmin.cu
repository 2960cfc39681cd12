struct __align__(8) Least {
  float value;
  int index;
};

__device__ inline Least lesser(Least a, Least b) {
  return b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a;
}

__device__ inline Least fold_lanes(Least own, int lanes) {
#pragma unroll
  for (int distance = lanes / 2; distance; distance /= 2)
    own = lesser(own, {__shfl_down_sync(~0u, own.value, distance),
                       __shfl_down_sync(~0u, own.index, distance)});
  return own;
}

// The result is in thread 0.
__device__ inline Least fold_block(Least own) {
  __shared__ Least warps[8];
  own = fold_lanes(own, 32);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = own;
  __syncthreads();
  return threadIdx.x < 32 ? fold_lanes(warps[threadIdx.x % 8], 8) : own;
}

// The last block to finish folds the results of all into partial[0].
extern "C" __global__ void __launch_bounds__(256)
argmin(int n, const float *__restrict__ x, Least *partial, unsigned *arrivals) {
  __shared__ bool is_last;
  Least least = {INFINITY, -1};
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256)
    if (x[i] < least.value) least = {x[i], i};
  least = fold_block(least);
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = least;
    __threadfence();
    is_last = atomicInc(arrivals, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (!is_last) return;
  least = {INFINITY, -1};
  for (int i = threadIdx.x; i < gridDim.x; i += 256) least = lesser(least, partial[i]);
  least = fold_block(least);
  if (threadIdx.x == 0) partial[0] = least;
}
