// The functions of libm that have one right answer give the host's, on every pair of awkward values.
// levels: -O2
// devices: sim
// generic: no
#define _GNU_SOURCE
#include "check.h"
#include <float.h>
#include <math.h>

static const double values[] = {0.0, -0.0, 0.5, -0.5, 1.5, -2.5, 0x1.fffffep-2, 0x1.fffffffffffffp-2, 3, -7.25,
                                0x1p23 + 1, 0x1p52 + 1, 1e-42, -1e-310, FLT_MAX, INFINITY, -INFINITY, NAN};
enum { VALUES = sizeof values / sizeof *values };

// Conversions to integers are defined only in range, and the sign of fmin(0, -0) is not.
#define FUNCTIONS(X, f)                                                                            \
  X(fabs##f(x)) X(trunc##f(x)) X(floor##f(x)) X(ceil##f(x)) X(round##f(x)) X(rint##f(x))           \
  X(nearbyint##f(x)) X(copysign##f(x, y)) X(x == y ? 0 : fmin##f(x, y)) X(x == y ? 0 : fmax##f(x, y)) \
  X(fma##f(x, y, -x)) X(nextafter##f(x, y)) X(fmod##f(x, y)) X(remainder##f(x, y)) X(fdim##f(x, y)) \
  X(sqrt##f(x)) X(logb##f(x)) X(ilogb##f(x)) X(ldexp##f(x, n)) X(scalbn##f(x, 8 * n))              \
  X(scalbln##f(x, n * (1l << 32))) X(frexp##f(x, &part)) X(isfinite(x) ? part : 0)                 \
  X(modf##f(x, &whole)) X(whole) X(remquo##f(x, y, &part))                                         \
  X(isfinite(x) && y && !isnan(y) ? part % 8 : 0) X(lrint##f(small)) X(llrint##f(small))           \
  X(lround##f(small)) X(llround##f(small)) X(fpclassify(x)) X(!!signbit(x)) X(nan##f(""))

#define NAME(...) #__VA_ARGS__,
#define STORE(...) *out++ = __VA_ARGS__;
static const char *const names[] = {FUNCTIONS(NAME, f) FUNCTIONS(NAME, )};
enum { RESULTS = sizeof names / sizeof *names };

#define EVALUATE(T, f)                                                                             \
  {                                                                                                \
    T x = values[pair / VALUES], y = values[pair % VALUES], whole, small = fabs(x) < 1e18 ? x : 0; \
    int n = 17 * (pair % VALUES) - 150, part = 0;                                                  \
    FUNCTIONS(STORE, f)                                                                            \
  }

static void evaluate(int pair, double *out) { EVALUATE(float, f) EVALUATE(double, ) }

int main(void) {
  static double actual[VALUES * VALUES][RESULTS];
  int failures = 0;
#pragma omp target parallel for map(from : actual)
  for (int pair = 0; pair < VALUES * VALUES; pair++) evaluate(pair, actual[pair]);
  for (int pair = 0; pair < VALUES * VALUES; pair++) {
    double expected[RESULTS], *got = actual[pair];
    evaluate(pair, expected);
    for (int i = 0; i < RESULTS; i++) {
      if (isnan(expected[i]) ? isnan(got[i]) : !memcmp(got + i, expected + i, sizeof *got)) continue;
      printf("%s of %a, %a is %a, not %a\n", names[i], values[pair / VALUES], values[pair % VALUES],
             got[i], expected[i]);
      failures++;
    }
  }
  return failures != 0;
}
