extern "C" __global__ void stencil3d(int n, const double *__restrict__ in, double *__restrict__ out) {
  int k = blockIdx.x * 32 + threadIdx.x + 1, j = blockIdx.y * 8 + threadIdx.y + 1;
  if (j >= n - 1 || k >= n - 1) return;
  int at = ((blockIdx.z + 1) * n + j) * n + k;
  out[at] = 0.25 * in[at] +
            0.125 * (in[at-1] + in[at+1] + in[at-n] + in[at+n] + in[at-n*n] + in[at+n*n]);
}
