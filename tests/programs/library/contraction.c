// A device fuses a product with a sum unless a pragma forbids it, and then `ptxas` may not either.
// devices: sim
// not-cpu: it fuses what the host does
// ptx: mul.rn.f64
// ptx: add.rn.f64
#include "check.h"

// Each gives 0 if the product is rounded first.
static double by_default(double a, double p) { double t = a * a; return t - p; }

static double off(double a, double p) {
#pragma STDC FP_CONTRACT OFF
  return a * a + -p;
}

static double clang_off(double a, double p) {
#pragma clang fp contract(off)
  return a * a - p;
}

static double on_within(double a, double p) {
#pragma STDC FP_CONTRACT ON
  return a * a - p;
}

static double on_across(double a, double p) {
#pragma STDC FP_CONTRACT ON
  double t = a * a;
  return t - p;
}

static double strict(double a, double p) {
#pragma STDC FENV_ACCESS ON
#pragma STDC FP_CONTRACT OFF
  return a < p ? a * a - p + (float)__builtin_floor(a) - (long)a + __builtin_flt_rounds() - 1 : 1;
}

int main(int count, char **) {
  double a = 1 + 0x1p-30 * count, p = a * a, r[8];
#pragma omp target map(from : r)
  {
    volatile double each[] = {a, a, a, a, a, a, a};
    r[0] = by_default(each[0], p);
    r[1] = on_within(each[1], p);
    r[2] = off(each[2], p);
    r[3] = clang_off(each[3], p);
    r[4] = on_across(each[4], p);
    r[5] = strict(each[5], p);
    {
#pragma STDC FP_CONTRACT OFF
      double b = each[6];
      r[6] = b * b - p;
    }
  }
  {
#pragma STDC FP_CONTRACT OFF
#pragma omp target teams distribute parallel for map(r[7 : 1])
    for (int i = 7; i < 8; i++) r[i] = a * a - p;
  }
  CHECK(r[0] == 0x1p-60 && r[1] == 0x1p-60);
  for (int i = 2; i < 8; i++) CHECK_EQUAL(r[i] != 0 ? i : 0, 0);
}
