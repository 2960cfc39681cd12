// In lanes, mathematics is the device's own, and keeps the bounds that the manual states.
// levels: -O2
// devices: host
// generic: no
// flags: -fopenmp-force-lanes -mprefer-vector-width=256
#define _GNU_SOURCE

enum { COUNT = 4096, EXP_BOUND = 1 };
#define EVALUATE(results, call)                                                                    \
  _Pragma("omp target parallel for map(to: xs, ys) map(from: results)")                            \
  for (int i = 0; i < COUNT; i++) results[i] = call;
#include "../library/math_bounds.h"

#define CLOSE(name, low, high) OF_ONE(name, low, high, 2, 2)

int main(void) {
  // Without lanes it is the C library's.
  const char *bits = getenv("WARPLINE_VECTOR_BITS");
  if (bits && !strcmp(bits, "128")) return 0;
  CLOSE(sin, -1e5, 1e5) CLOSE(cos, -1e5, 1e5) CLOSE(tan, -100, 100) CLOSE(asin, -1, 1) CLOSE(acos, -1, 1)
  CLOSE(atan, -4, 4) CLOSE(sinh, -20, 20) CLOSE(cosh, -20, 20) CLOSE(tanh, -5, 5) CLOSE(atanh, -1, 1)
  CLOSE(exp10, -50, 40) CLOSE(expm1, -40, 40) CLOSE(log2, 0, 4) CLOSE(log10, 0, 4) CLOSE(log1p, -1, 4)
  CLOSE(cbrt, -1e6, 1e6) CLOSE(erf, -7, 7)
  OF_ONE(exp, -110, 100, 1, 1) OF_ONE(exp2, -160, 140, 1, 1) OF_ONE(log, 0, 4, 1, 1)
  OF_TWO(pow, -20, 20, 1, 2) OF_TWO(atan2, -9, 9, 1, 2) OF_TWO(hypot, -1e3, 1e3, 1, 2)
  return failures != 0;
}
