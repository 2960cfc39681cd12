// Signed zeros, complex division near overflow, and the limits of `_BitInt` in a reduction.
#include "check.h"
#include <complex.h>
#include <math.h>

int main(int one, char **arguments) {
  double zero = -0.0 * one;
  float complex narrow = 2e38f + 2e38f * I * one, other = narrow;
  double complex wide = 1e308 + 1e308 * I * one, another = wide;
#pragma omp target
  {
    CHECK(signbit(tan(zero)) && signbit(asin(zero)) && signbit(erf(zero)) && signbit(expm1(zero)));
    CHECK(narrow / other == 1 && wide / another == 1);
  }

  _BitInt(24) most = -100;
  _BitInt(40) least = 100;
#pragma omp target teams distribute parallel for reduction(max : most) reduction(min : least)
  for (int i = 7; i < 20; i++) {
    if (-i > most) most = -i;
    if (i < least) least = i;
  }
  CHECK(most == -7 && least == 7);
}
