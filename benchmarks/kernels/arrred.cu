// The sums of eight columns, in blocks of 256 threads.
#include "reduce.cuh"
extern "C" __global__ void __launch_bounds__(256) arrred(int n, const float4 *__restrict__ a, float *r) {
  __shared__ float w[8][8];
  float s[8] = {0};
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) {
    float4 p = a[2*i], q = a[2*i+1];
    s[0] += p.x; s[1] += p.y; s[2] += p.z; s[3] += p.w; s[4] += q.x; s[5] += q.y; s[6] += q.z; s[7] += q.w;
  }
#pragma unroll
  for (int k = 0; k < 8; k++) { float v = warp_sum(s[k]); if (!(threadIdx.x & 31)) w[threadIdx.x >> 5][k] = v; }
  __syncthreads();
  if (threadIdx.x < 8) { float v = 0; for (int j = 0; j < 8; j++) v += w[j][threadIdx.x]; atomicAdd(r + threadIdx.x, v); }
}
