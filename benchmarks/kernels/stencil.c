// A five-point stencil: two collapsed loops.
void stencil(int h, int w, const float *restrict in, float *restrict out) {
#pragma omp target teams distribute parallel for collapse(2) map(to: in[0:h*w]) map(tofrom: out[0:h*w])
  for (int i = 1; i < h - 1; i++)
    for (int j = 1; j < w - 1; j++)
      out[i*w+j] = 0.2f * (in[i*w+j] + in[i*w+j-1] + in[i*w+j+1] + in[(i-1)*w+j] + in[(i+1)*w+j]);
}
int main(void) {
  enum { H = 100, W = 130 }; static float a[H*W], b[H*W]; int bad = 0;
  for (int i = 0; i < H*W; i++) a[i] = i;
  stencil(H, W, a, b);
  for (int i = 1; i < H-1; i++) for (int j = 1; j < W-1; j++) bad += __builtin_fabsf(b[i*W+j] - a[i*W+j]) > 0.01f;
  return bad != 0;
}
