// libm gives the same for a constant argument as for a variable one, at the ends of the range too.
// levels: -O2
#define _GNU_SOURCE
#include "check.h"
#include <math.h>

static void same(double folded, double computed, int *count, const char *call) {
  ++*count;
  if (isnan(folded) && isnan(computed) || folded == computed) return;
  CHECK(fabs(folded - computed) < 1e-6 * fabs(computed) || !printf("%s is %g\n", call, folded));
}

// The loop over the variable stays a loop, so that each function is there only once more.
#define AT(call, value) { const double x = value; folded[next++] = call; }
#define TRY(call)                                                                                  \
  {                                                                                                \
    double folded[EDGES];                                                                          \
    int next = 0;                                                                                  \
    AT(call, INFINITY) AT(call, -INFINITY) AT(call, NAN) AT(call, 1e30) AT(call, -1e10)            \
    for (int i = 0; i < edge_count; i++) {                                                         \
      double x = edges[i];                                                                         \
      same(folded[i], call, &count, #call);                                                        \
    }                                                                                              \
  }
#define BOTH(name) TRY(name(x)) TRY(name##f(x))

int main(void) {
  enum { EDGES = 5 };
  double edges[EDGES] = {INFINITY, -INFINITY, NAN, 1e30, -1e10};
  int edge_count = EDGES, count = 0;
#pragma omp target map(count)
  {
    BOTH(exp) BOTH(exp2) BOTH(exp10) BOTH(expm1) BOTH(sinh) BOTH(tanh) BOTH(erfc) BOTH(log1p)
  }
#pragma omp target map(count)
  {
    TRY(pow(3, x)) TRY(powf(x, 3.5f)) TRY(tgamma(x)) TRY(cosh(x)) TRY(erf(x)) TRY(cbrt(x))
  }
  CHECK_EQUAL(count, 22 * EDGES);
}
