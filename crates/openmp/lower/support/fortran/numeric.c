/* The numeric intrinsics that are neither instructions nor functions of libm. */

#include "fortran.h"

double exp(double), erfc(double), fmod(double, double), frexp(double, int *), ldexp(double, int);
float fmodf(float, float), frexpf(float, int *), ldexpf(float, int);

/* For a large argument `erfc` underflows, and the continued fraction of Laplace converges quickly. */
NOINLINE static double scaled_erfc(double x) {
  if (x < 8) {
    double square = x * x, lost = __builtin_isfinite(square) ? __builtin_fma(x, x, -square) : 0;
    return exp(square) * (1 + lost) * erfc(x);
  }
  double fraction = x;
  for (int k = 24; k; k--) fraction = x + 0.5 * k / fraction;
  return 0.564189583547756286948 / fraction;
}

#define OF_REAL(kind, Real, f, digits, tiny) \
  INLINE Real ENTRY(ModReal##kind)(Real a, Real p, AT) { return fmod##f(a, p); } \
  INLINE Real ENTRY(ModuloReal##kind)(Real a, Real p, AT) { \
    Real rest = fmod##f(a, p); \
    return rest == 0 ? __builtin_copysign##f(0, p) : (rest < 0) != (p < 0) ? rest + p : rest; \
  } \
  INLINE Real ENTRY(Fraction##kind)(Real x) { return __builtin_isfinite(x) ? frexp##f(x, &(int){}) : x - x; } \
  INLINE int32_t ENTRY(Exponent##kind##_4)(Real x) { \
    int exponent; \
    frexp##f(x, &exponent); \
    return __builtin_isfinite(x) ? exponent : INT32_MAX; \
  } \
  INLINE int64_t ENTRY(Exponent##kind##_8)(Real x) { \
    return __builtin_isfinite(x) ? ENTRY(Exponent##kind##_4)(x) : INT64_MAX; \
  } \
  INLINE Real ENTRY(Scale##kind)(Real x, int64_t by) { return ldexp##f(x, MAX(MIN(by, 1 << 20), -(1 << 20))); } \
  INLINE Real ENTRY(SetExponent##kind)(Real x, int64_t to) { return ENTRY(Scale##kind)(ENTRY(Fraction##kind)(x), to); } \
  INLINE Real ENTRY(RRSpacing##kind)(Real x) { return ENTRY(SetExponent##kind)(__builtin_fabs##f(x), digits); } \
  INLINE Real ENTRY(Spacing##kind)(Real x) { \
    if (!__builtin_isfinite(x)) return x - x; \
    return x == 0 ? tiny : __builtin_fmax##f(ldexp##f(1, ENTRY(Exponent##kind##_4)(x) - digits), tiny); \
  } \
  INLINE Real ENTRY(ErfcScaled##kind)(Real x) { return scaled_erfc(x); } \
  INLINE Real ENTRY(FPow##kind##k)(Real x, int64_t power) { \
    Real result = 1; \
    for (uint64_t rest = power < 0 ? -(uint64_t)power : (uint64_t)power; rest; rest /= 2, x *= x) \
      if (rest % 2) result *= x; \
    return power < 0 ? 1 / result : result; \
  } \
  INLINE Real ENTRY(FPow##kind##i)(Real x, int32_t power) { return ENTRY(FPow##kind##k)(x, power); } \
  void ENTRY(BesselJn_##kind)(Array *result, int first, int last, Real x, Real at_last, Real before_last, AT) { \
    recur(result, first, last, -1, x, at_last, before_last, HERE); \
  } \
  void ENTRY(BesselYn_##kind)(Array *result, int first, int last, Real x, Real at_first, Real after_first, AT) { \
    recur(result, first, last, 1, x, at_first, after_first, HERE); \
  } \
  void ENTRY(BesselJnX0_##kind)(Array *result, int first, int last, AT) { fill(result, first, last, 1, 0, HERE); } \
  void ENTRY(BesselYnX0_##kind)(Array *result, int first, int last, AT) { \
    fill(result, first, last, -__builtin_inf(), -__builtin_inf(), HERE); \
  }

/* The Bessel functions of a range of orders, from two neighbours at the end where the recurrence is stable. */
static void recur(Array *result, int first, int last, int step, double x, double current, double next, Place place) {
  set_bounds(result, 0, 1, last - first + 1);
  allocate(result, place);
  for (int order = step > 0 ? first : last; order >= first && order <= last; order += step) {
    set_number(result, order - first, (Number){.real = current});
    double following = 2 * (order + step) / x * next - current;
    current = next, next = following;
  }
}

static void fill(Array *result, int first, int last, double at_zero, double elsewhere, Place place) {
  set_bounds(result, 0, 1, last - first + 1);
  allocate(result, place);
  for (int order = first; order <= last; order++)
    set_number(result, order - first, (Number){.real = order ? elsewhere : at_zero});
}

OF_REAL(4, float, f, 24, __FLT_MIN__)
OF_REAL(8, double, , 53, __DBL_MIN__)

#define COMPLEX_POWER(letter, Part) \
  _Complex Part ENTRY(letter##powk)(_Complex Part z, int64_t power) { \
    _Complex Part result = 1; \
    for (uint64_t rest = power < 0 ? -(uint64_t)power : (uint64_t)power; rest; rest /= 2, z *= z) \
      if (rest % 2) result *= z; \
    return power < 0 ? 1 / result : result; \
  } \
  _Complex Part ENTRY(letter##powi)(_Complex Part z, int32_t power) { return ENTRY(letter##powk)(z, power); }

COMPLEX_POWER(c, float)
COMPLEX_POWER(z, double)

int ENTRY(SelectedIntKind)(AT, const void *range, int kind) {
  int64_t digits = load_integer(range, kind);
  return digits <= 2 ? 1 : digits <= 4 ? 2 : digits <= 9 ? 4 : digits <= 18 ? 8 : digits <= 38 ? 16 : -1;
}

/* The kinds are the host's, although a kernel can compute with fewer. */
int ENTRY(SelectedRealKind)(AT, const void *precision, int precision_kind, const void *range, int range_kind,
                            const void *radix, int radix_kind) {
  static const struct { int kind, precision, range; } kinds[] = {{2, 3, 4}, {3, 2, 37}, {4, 6, 37}, {8, 15, 307}, {10, 18, 4931}};
  int64_t digits = precision ? load_integer(precision, precision_kind) : 0;
  int64_t decades = range ? load_integer(range, range_kind) : 0;
  if (radix && load_integer(radix, radix_kind) != 2) return -5;
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
    if (digits <= kinds[i].precision && decades <= kinds[i].range) return kinds[i].kind;
  return -(digits > 18) - 2 * (decades > 4931);
}

/* `nearest` and its like signal exceptions, and a GPU has no flags to keep them in. */
INLINE uint32_t ENTRY(MapException)(uint32_t exceptions) { return exceptions; }
INLINE void ENTRY(feraiseexcept)(uint32_t) {}
