// Complex functions, and those of libm that return a second result, agree with the host's.
// generic: no
#define _GNU_SOURCE
#include "check.h"
#include <complex.h>
#include <math.h>

enum { RESULTS = 28 };

static void evaluate(double complex z, double complex *out) {
  float complex w = z;
  double whole, sine, cosine, x = creal(z) * 100;
  int exponent, quotient;
  double fraction = modf(x, &whole), mantissa = frexp(x, &exponent), rest = remquo(x, 70, &quotient);
  sincos(x, &sine, &cosine);
  double complex results[RESULTS] = {
      cexp(z), clog(z), csqrt(z), cpow(z, z), csin(z), ccos(z), ctan(z), casin(z), cacos(z),
      catan(z), casinh(z), cacosh(z), cabs(z) + carg(z) * I, (z * z) / (z + 1), cexpf(w), csqrtf(w),
      cabsf(w) / w, fraction + whole * I, mantissa + exponent * I, rest + quotient * I,
      sine + cosine * I, ldexp(x, exponent) + lround(x) + __builtin_powi(x, exponent - 9) * I,
      csinh(z), ccosh(z), ctanh(z), catanh(z), cproj(z), 2 + 1 / creal(cprojf(__builtin_complex((float)x, -INFINITY)))};
  memcpy(out, results, sizeof results);
}

int main(void) {
  double complex inputs[] = {0.3 + 0.7 * I, -1.5 + 0.25 * I, 2.25 - 1.5 * I, -0.75 - 2 * I};
  double complex actual[4][RESULTS], expected[RESULTS];
#pragma omp target parallel for map(from : actual)
  for (int i = 0; i < 4; i++) evaluate(inputs[i], actual[i]);
  for (int i = 0; i < 4; i++) {
    evaluate(inputs[i], expected);
    for (int k = 0; k < RESULTS; k++)
      CHECK_NEAR(cabs(actual[i][k] - expected[k]) / cabs(expected[k]), 0, k >= 14 && k <= 16 ? 1e-6 : 1e-13);
  }
}
