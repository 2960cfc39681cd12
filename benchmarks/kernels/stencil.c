/* A five-point stencil. */

#include "bench.h"

void stencil(int h, int w, const float *restrict in, float *restrict out) {
#ifndef CUDA_TWIN
#pragma omp target teams distribute parallel for collapse(2) map(to: in[0:h*w]) map(tofrom: out[0:h*w])
  for (int i = 1; i < h - 1; i++)
    for (int j = 1; j < w - 1; j++)
      out[i*w+j] = 0.2f * (in[i*w+j] + in[i*w+j-1] + in[i*w+j+1] + in[(i-1)*w+j] + in[(i+1)*w+j]);
#else
  Extent grid = {BLOCKS(w - 2, 32), BLOCKS(h - 2, 8), 1}, block = {32, 8, 1};
  LAUNCH("stencil", grid, block, VALUE(h), VALUE(w), ARRAY(in, h * w), ARRAY(out, h * w));
#endif
}

int main(int argc, char **argv) {
  int bad = 0;
  int h = SIZE(100, 2048, 8192), w = h;
  float *a = NEW(float, h * w), *b = NEW(float, h * w);
  for (int i = 0; i < h * w; i++) a[i] = i / w + i % w;
  stencil(h, w, a, b);
  for (int i = 1; i < h - 1; i++)
    for (int j = 1; j < w - 1; j++) bad += !(fabsf(b[i*w+j] - a[i*w+j]) < 0.01f);
  TIME(stencil(h, w, a, b), 8.0 * h * w, a[0:h*w], b[0:h*w])
  return bad != 0;
}
