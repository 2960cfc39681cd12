// Sums over a warp and over a block of 256 threads.
#pragma once

template <class T> __device__ inline T warp_sum(T value) {
#pragma unroll
  for (int offset = 16; offset; offset >>= 1) value += __shfl_down_sync(~0u, value, offset);
  return value;
}

// The result is valid in thread 0.
template <class T> __device__ inline T block_sum(T value) {
  __shared__ T warp_sums[8];
  value = warp_sum(value);
  if (!(threadIdx.x & 31)) warp_sums[threadIdx.x >> 5] = value;
  __syncthreads();
  if (threadIdx.x < 32) {
    value = threadIdx.x < 8 ? warp_sums[threadIdx.x] : T(0);
#pragma unroll
    for (int offset = 4; offset; offset >>= 1) value += __shfl_down_sync(~0u, value, offset);
  }
  return value;
}
