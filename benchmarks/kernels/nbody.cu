// Bodies pass through shared memory in tiles. Their number is a multiple of 256.
extern "C" __global__ void __launch_bounds__(256)
nbody(int n, const float4 *__restrict__ bodies, float4 *__restrict__ pulls) {
  __shared__ float4 tile[256];
  int i = blockIdx.x * 256 + threadIdx.x;
  float4 own = bodies[i], sum = {0, 0, 0, 0};
  for (int start = 0; start < n; start += 256) {
    tile[threadIdx.x] = bodies[start + threadIdx.x];
    __syncthreads();
#pragma unroll 8
    for (int j = 0; j < 256; j++) {
      float4 other = tile[j];
      float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
      float inverse = 1.0f / sqrtf(x * x + y * y + z * z + 0.25f);
      float scale = other.w * inverse * inverse * inverse;
      sum.x += x * scale, sum.y += y * scale, sum.z += z * scale;
    }
    __syncthreads();
  }
  pulls[i] = sum;
}
