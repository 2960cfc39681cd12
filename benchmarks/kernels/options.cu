#include "options.h"

extern "C" __global__ void options(int n, const float *__restrict__ spot,
    const float *__restrict__ strike, const float *__restrict__ years, float *__restrict__ price) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) price[i] = call_price(spot[i], strike[i], years[i]);
}
