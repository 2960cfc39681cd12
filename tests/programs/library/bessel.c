// The Bessel functions on the device, against the host's `long double`.
// levels: -O2
// devices: sim
#define _GNU_SOURCE
#include "check.h"
#include <math.h>

enum { COUNT = 160, ORDERS = 8 };
static const int orders[ORDERS] = {0, 1, 2, -3, 9, 30, -60, 200};

// Where a function oscillates, its error is measured against the height of its waves.
static void judge(double actual, long double exact, int order, double x, double bound) {
  if (actual == (double)exact || (isnan(actual) && isnan(exact))) return;
  long double scale = fmaxl(fabsl(exact), fabs(x) > abs(order) ? fmin(1, 1 / sqrt(fabs(x))) : 1e-290);
  if (fabsl(actual - exact) <= bound * scale) return;
  printf("order %d at %a is %a, not %La\n", order, x, actual, exact);
  exit(1);
}

int main(void) {
  double xs[COUNT] = {0, -0.0, INFINITY, -INFINITY, NAN, 1e-310, 1e-20, 0x1p-30, 25, -2.5, 1e15, 1e300};
  for (int i = 12; i < COUNT; i++) xs[i] = i % 2 ? 40 * drand48() : exp(30 * drand48() - 22);
  double first[ORDERS][COUNT], second[ORDERS][COUNT], named[8];
#pragma omp target map(from : first, second, named)
  {
    for (int n = 0; n < ORDERS; n++)
      for (int i = 0; i < COUNT; i++) first[n][i] = jn(orders[n], xs[i]), second[n][i] = yn(orders[n], xs[i]);
    double x = -xs[9];
    memcpy(named, (double[]){j0(x), j1(x), y0(x), y1(x), j0f(x), jnf(1, x), y0f(x), ynf(1, x)}, sizeof named);
  }
  for (int n = 0; n < ORDERS; n++)
    for (int i = 0; i < COUNT; i++) {
      double bound = abs(orders[n]) <= 1 ? 4e-15 : 1e-13;
      judge(first[n][i], jnl(orders[n], xs[i]), orders[n], xs[i], bound);
      judge(second[n][i], ynl(orders[n], xs[i]), orders[n], xs[i], bound);
    }
  const double expected[4] = {j0(2.5), j1(2.5), y0(2.5), y1(2.5)};
  for (int i = 0; i < 8; i++) CHECK_NEAR(named[i], expected[i % 4], i < 4 ? 4e-15 : 6e-8);
}
