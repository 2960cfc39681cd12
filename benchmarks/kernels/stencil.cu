// A five-point stencil, with one thread for each interior point.
extern "C" __global__ void stencil(int h, int w, const float *__restrict__ in, float *__restrict__ out) {
  int j = blockIdx.x * blockDim.x + threadIdx.x + 1, i = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (i < h - 1 && j < w - 1)
    out[i*w+j] = 0.2f * (in[i*w+j] + in[i*w+j-1] + in[i*w+j+1] + in[(i-1)*w+j] + in[(i+1)*w+j]);
}
