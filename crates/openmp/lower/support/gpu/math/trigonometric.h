/* The sine, cosine and tangent. Each writes its argument as a number of quarter turns and a rest. */

/* |r| is at most about pi / 4. Only the low two bits of the turns count. */
typedef struct {
  T r;
  uint32_t turns;
} F(Quarters);

#define MOST_NEAR_ANGLE PICK(0x1p30, 0x1p16f)

HELPER F(Quarters) quarters_of_near(T x) {
  T sum = FMA(x, C(TWO_OVER_PI), ROUNDER), n = sum - ROUNDER;
  T r = FMA(n, -C(HALF_PI_3), FMA(n, -C(HALF_PI_2), FMA(n, -C(HALF_PI_1), x)));
  return (F(Quarters)){r, low_word_of(sum)};
}

#if IS_DOUBLE
/* Multiplies x's 53 bits by the 192 bits of 2 / pi that reach the turns and their fraction. Earlier bits give
 * whole turns. No `double` is within 2^-62 of a multiple of pi / 2, so 126 bits of the fraction are enough. */
ASIDE Quarters quarters_of_far(double x) {
  static const uint64_t words[] = {TWO_OVER_PI_WORDS};
  if (is_smaller(x, MOST_NEAR_ANGLE)) return quarters_of_near(x);
  if (!is_smaller(x, INFINITE)) return (Quarters){NOT_A_NUMBER, 0};
  uint64_t digits = __builtin_bit_cast(uint64_t, x) << 12 >> 12 | 1ull << 52;
  uint32_t start = (top_of(x) >> TOP_DIGITS & 0x7ff) - (BIAS + 52) + 62, shift = start % 64;
  const uint64_t *from = words + start / 64;
#define WINDOW(i) ((unsigned __int128)(from[i] << shift | from[i + 1] >> 1 >> (63 - shift)))
  unsigned __int128 product = (WINDOW(0) << 64 | WINDOW(1)) * digits + (WINDOW(2) * digits >> 64);
  if (x < 0) product = -product;
  __int128 fraction = product << 2;
  double high = (int64_t)(fraction >> 85) * 0x1p-43;
  double middle = ((uint64_t)(fraction >> 42) << 21 >> 21) * 0x1p-86;
  double head = high + middle, rest = (high - head) + middle + ((uint64_t)fraction << 22 >> 22) * 0x1p-128;
  double r = FMA(head, C(HALF_PI_1), FMA(rest, C(HALF_PI_1), head * C(HALF_PI_2)));
  return (Quarters){r, (uint32_t)(product >> 126) + (fraction < 0)};
}
#endif

HELPER F(Quarters) quarters_of(T x) {
  if (RARELY(!is_smaller(x, MOST_NEAR_ANGLE))) {
    Quarters far = quarters_of_far((double)x);
    return (F(Quarters)){far.r, far.turns};
  }
  return quarters_of_near(x);
}

HELPER T signed_by_turns(T size, uint32_t turns) {
  return with_top(size, top_of(size) ^ (turns << 30 & 1u << 31));
}

/* Works out both polynomials, which a second call with the same r shares. */
HELPER T turned_sine(T r, uint32_t turns) {
  /* Adding zero makes the factor +0 for an r of -0, which so keeps its sign. */
  T z = r * r, sine = FMA(r, FMA(z, POLYNOMIAL(z, C(SIN)), 0), r), cosine = POLYNOMIAL(z, 1, C(COS));
  return signed_by_turns(turns & 1 ? cosine : sine, turns);
}

/* The same, for one result. Arithmetic on `double` is dearer than loading the coefficients of one polynomial. */
HELPER T lone_turned_sine(T r, uint32_t turns) {
  if (!IS_DOUBLE) return turned_sine(r, turns);
  static const T table[2][8] __attribute__((aligned(64))) = {{C(SIN)}, {C(COS)}};
  static_assert(sizeof (T[]){C(SIN)} <= 7 * sizeof(T) && sizeof (T[]){C(COS)} <= 7 * sizeof(T));
  const T *terms = table[turns & 1], z = r * r;
  T sum = FMA(FMA(FMA(terms[6], z, terms[5]), z, terms[4]), z, terms[3]);
  sum = FMA(FMA(FMA(sum, z, terms[2]), z, terms[1]), z, terms[0]);
  T sine = FMA(r, FMA(z, sum, 0), r), cosine = FMA(z, sum, 1);
  return signed_by_turns(turns & 1 ? cosine : sine, turns);
}

T F(sin)(T x) {
  F(Quarters) split = quarters_of(x);
  return lone_turned_sine(split.r, split.turns);
}

T F(cos)(T x) {
  F(Quarters) split = quarters_of(x);
  return lone_turned_sine(split.r, split.turns + 1);
}

void F(sincos)(T x, T *sine, T *cosine) {
  F(Quarters) split = quarters_of(x);
  *sine = turned_sine(split.r, split.turns);
  *cosine = turned_sine(split.r, split.turns + 1);
}

T F(tan)(T x) {
  F(Quarters) split = quarters_of(x);
  T r = split.r, z = r * r, factor = z * POLYNOMIAL(z, C(TAN)), tangent = FMA(r, factor, r);
  if (!(split.turns & 1)) return tangent;
  T inverse = reciprocal_of(-tangent);
  if (!IS_DOUBLE) return inverse;
  /* One more step takes in what rounding the tangent lost. */
  return FMA(inverse, FMA(inverse, FMA(r, factor, r - tangent), FMA(inverse, tangent, 1)), inverse);
}

#if IS_DOUBLE
/* The sine of x half turns and `more` quarter turns. Every number from 2^53 on is even. */
HELPER double sine_of_half_turns(double x, uint32_t more) {
  x = FMA(__builtin_trunc(x * 0.5), -2, x);
  double sum = FMA(x, 2, ROUNDER), r = FMA(sum - ROUNDER, -0.5, x);
  return turned_sine(FMA(r, C(PI), r * C(PI_REST)), low_word_of(sum) + more);
}

double sinpi(double x) {
  double sine = sine_of_half_turns(x, 0);
  return sine == 0 ? WITH_SIGN(0, x) : sine;
}

double cospi(double x) { return sine_of_half_turns(x, 1) + 0; }
double tanpi(double x) { return sinpi(x) / cospi(x); }
#else
float sinpif(float x) { return sinpi((double)x); }
float cospif(float x) { return cospi((double)x); }
float tanpif(float x) { return tanpi((double)x); }
#endif
