/* Option prices: a kernel that is mostly `expf`, `logf`, `sqrtf` and division. */

#include "bench.h"
#include "options.h"

void options(int n, const float *restrict spot, const float *restrict strike,
             const float *restrict years, float *restrict price) {
#ifndef CUDA_TWIN
#pragma omp target teams distribute parallel for \
    map(to: spot[0:n], strike[0:n], years[0:n]) map(from: price[0:n])
  for (int i = 0; i < n; i++) price[i] = call_price(spot[i], strike[i], years[i]);
#else
  LAUNCH("options", LINE(BLOCKS(n, 256)), LINE(256), VALUE(n), ARRAY(spot, n), ARRAY(strike, n),
         ARRAY(years, n), ARRAY(price, n));
#endif
}

int main(int argc, char **argv) {
  int bad = 0;
  int n = SIZE(5000, 1 << 21, 1 << 25);
  float *spot = NEW(float, n), *strike = NEW(float, n), *years = NEW(float, n), *price = NEW(float, n);
  for (int i = 0; i < n; i++) spot[i] = 5 + i % 25, strike[i] = 1 + i % 97, years[i] = 0.25f + i % 10;
  options(n, spot, strike, years, price);
  for (int i = 0; i < n; i++)
    bad += !(fabsf(price[i] - call_price(spot[i], strike[i], years[i])) < 1e-4f);
  TIME(options(n, spot, strike, years, price), 16.0 * n, spot[0:n], strike[0:n], years[0:n],
       price[0:n])
  return bad != 0;
}
