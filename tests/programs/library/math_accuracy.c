// libm on the device, against the host's `long double`, within the bounds that the manual states.
// levels: -O2
// devices: sim
// generic: no
#define _GNU_SOURCE
#include "check.h"
#include <float.h>
#include <math.h>

// Each function with the range of its random arguments, and its bound in ULP for float and double.
#define UNARY(X)                                                                                   \
  X(sin, -1e5, 1e5, 2, 2) X(cos, -1e5, 1e5, 2, 2) X(tan, -100, 100, 5, 5)                          \
  X(asin, -1, 1, 4, 4) X(acos, -1, 1, 4, 4) X(atan, -50, 50, 5, 5)                                 \
  X(sinh, -20, 20, 4, 4) X(cosh, -20, 20, 4, 4) X(tanh, -5, 5, 5, 5)                               \
  X(asinh, -50, 50, 4, 4) X(acosh, 1, 50, 4, 4) X(atanh, -1, 1, 5, 5)                              \
  X(exp, -100, 100, 3, 3) X(exp2, -140, 140, 2, 3) X(exp10, -30, 30, 3, 3) X(expm1, -5, 5, 3, 3)   \
  X(log, 0, 1e3, 1, 3) X(log2, 0, 1e3, 3, 3) X(log10, 0, 1e3, 3, 3) X(log1p, -1, 10, 2, 2)         \
  X(sqrt, 0, 1e6, 0.5, 0.5) X(cbrt, -1e6, 1e6, 2, 2) X(erf, -4, 4, 16, 16) X(erfc, -4, 12, 16, 16) \
  X(tgamma, -190, 190, 16, 16) X(lgamma, 0.01, 9, 16, 16) X(logb, -1e6, 1e6, 0, 0)                 \
  X(floor, -9, 9, 0, 0) X(ceil, -9, 9, 0, 0) X(round, -9, 9, 0, 0) X(rint, -9, 9, 0, 0)
#define BINARY(X)                                                                                  \
  X(pow, 0, 20, 16, 16) X(atan2, -9, 9, 6, 6) X(hypot, -1e3, 1e3, 4, 4) X(fmod, -1e4, 1e4, 0, 0)   \
  X(remainder, -1e4, 1e4, 0, 0) X(fdim, -9, 9, 0.5, 0.5)

enum { COUNT = 640 };
static const double special[] = {0.0, -0.0, 1, -1, 0.5, 2.5, INFINITY, -INFINITY, NAN, 1e-40, 1e30,
                                 -1e-40, -1e30, 1e300, -9, 9.5};
enum { SPECIAL = sizeof special / sizeof *special };
static int failures;

// After every pair of special values, a third of the arguments have any exponent that `float` or `double`
// has. Half of the rest are spread evenly over the range, and half crowd towards zero.
static double argument(int i, int is_second, double low, double high) {
  if (i < SPECIAL * SPECIAL) return special[is_second ? i / SPECIAL : i % SPECIAL];
  int most_exponent = i % 2 ? 150 : 1075;
  if (i % 3 == 0) return ldexp(drand48() - (low > 0 ? 0 : 0.5), (2 * drand48() - 1) * most_exponent);
  double value = low + (high - low) * drand48();
  return i % 2 || low > 0 ? value : ldexp(value, -(i % 24));
}

static void judge(const char *name, int digits, int least_exponent, double x, double y,
                  long double actual, long double exact, long double rounded, double bound) {
  if (actual == rounded || (isnan(actual) && isnan(exact))) return;
  int exponent = exact ? ilogbl(exact) + 1 : least_exponent;
  long double error = fabsl(actual - exact) / ldexpl(1, fmax(exponent, least_exponent) - digits);
  if (error <= bound) return;
  printf("%s(%a, %a) is %La, not %La: %.1Lf ULP\n", name, x, y, actual, exact, error);
  failures++;
}

#define TEST(T, KIND, name, exact_name, low, high, bound, ...)                                     \
  {                                                                                                \
    T xs[COUNT], ys[COUNT], results[COUNT];                                                        \
    for (int i = 0; i < COUNT; i++) xs[i] = argument(i, 0, low, high), ys[i] = argument(i, 1, low, high); \
    _Pragma("omp target map(from: results)")                                                       \
    for (int i = 0; i < COUNT; i++) results[i] = name(__VA_ARGS__);                                \
    for (int i = 0; i < COUNT; i++) {                                                              \
      long double exact = exact_name(__VA_ARGS__);                                                 \
      judge(#name, KIND##_MANT_DIG, KIND##_MIN_EXP, xs[i], ys[i], results[i], exact, (T)exact, bound); \
    }                                                                                              \
  }
#define BOTH(name, low, high, float_bound, double_bound, ...)                                      \
  TEST(float, FLT, name##f, name##l, low, high, float_bound, __VA_ARGS__)                          \
  TEST(double, DBL, name, name##l, low, high, double_bound, __VA_ARGS__)
#define OF_ONE(...) BOTH(__VA_ARGS__, xs[i])
#define OF_TWO(...) BOTH(__VA_ARGS__, xs[i], ys[i])

int main(void) {
  UNARY(OF_ONE)
  BINARY(OF_TWO)
  return failures != 0;
}
