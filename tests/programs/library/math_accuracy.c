// libm on the device, against the host's `long double`, within the bounds that the manual states.
// levels: -O2
// devices: sim
// not-cpu: it has the host's libm
// generic: no
#define _GNU_SOURCE

enum { COUNT = 1024, EXP_BOUND = 2 };
#define EVALUATE(results, call)                                                                    \
  _Pragma("omp target parallel for map(to: xs, ys) map(from: results)")                            \
  for (int i = 0; i < COUNT; i++) results[i] = call;
#include "math_bounds.h"

// The two share their work.
#define SINE_BESIDE_COSINE(f, x) (sin##f(x) + (cos##f(x) > 2 ? 1 : -0.0f))
#define COSINE_BESIDE_SINE(f, x) (cos##f(x) + (sin##f(x) > 2 ? 1 : -0.0f))
#define paired_sin(x) SINE_BESIDE_COSINE(, x)
#define paired_cosf(x) COSINE_BESIDE_SINE(f, x)

int main(void) {
  UNARY(OF_ONE)
  BINARY(OF_TWO)
  TEST(double, paired_sin, sinl, -9, 9, 2, xs[i])
  TEST(float, paired_cosf, cosl, -9, 9, 2, xs[i])
  return failures != 0;
}
