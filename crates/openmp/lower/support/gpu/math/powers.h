/* Powers and roots. A result that the type can hold, such as 10^2 or the cube root of 27, is exact. */

/* The logarithm of 2^n (1 + f), with 11 more bits than the type has: the rest goes to `*rest`.
 * It is n ln 2 + q + q^3 / 12 + ..., with q = f / (1 + f / 2), and the first three terms keep their rounding errors. */
HELPER T long_log(F(Octaves) split, T *rest) {
  T n = split.n, f = split.f, q = f * reciprocal_of(FMA(f, 0.5f, 1));
  T residue = FMA(q, f * -0.5f, f - q), slope = FMA(F(__gpu_flushed_reciprocal)(f + 1), 0.5f, 0.5f);
  T z = q * q, cube = q * z, cube_rest = FMA(q, FMA(q, q, -z), FMA(q, z, -cube));
  T series = FMA(cube, C(TWELFTH), q), small = FMA(cube, C(TWELFTH), q - series);
  small = FMA(residue, slope, FMA(cube_rest, C(TWELFTH), small));
  T head = FMA(n, C(LN_2), series);
  small = FMA(n, C(LN_2_REST), small + (FMA(n, C(LN_2), -head) + series));
  small = FMA(cube, POLYNOMIAL(z, C(TWELFTH_REST), C(POW)), small);
  T sum = head + small;
  *rest = (head - sum) + small;
  return sum;
}

/* No branch comes before the logarithm, so a loop in which x is constant computes that once. */
T F(pow)(T x, T y) {
  bool is_tiny = is_smaller(x, LEAST_NORMAL);
  T size = ABS(x) * (is_tiny ? (T)(1ull << DIGITS) : 1);
  int32_t top = top_of(size) - (is_tiny ? DIGITS << TOP_DIGITS : 0);
  T rest, logarithm = long_log(octaves_of(size, top, ROOT_HALF), &rest), product = y * logarithm;
  T power = exp_of_sum(product, FMA(y, rest, FMA(y, logarithm, -product)));
  /* The power of 1 is 1 even where y is infinite or NaN. */
  if (!RARELY(!is_between(x, LEAST_NORMAL, INFINITE) | (x == 1))) return power;
  bool is_whole = F(__builtin_trunc)(y) == y;
  T sign = is_whole && F(__builtin_trunc)(y * 0.5f) * 2 != y ? WITH_SIGN(1, x) : 1;
  if (x == 1 || y == 0 || (x == -1 && is_whole)) return sign;
  if (x != x || y != y) return x + y;
  if (x == 0 || ABS(x) == INFINITE) return (x == 0) == (y < 0) ? sign * INFINITE : sign * 0;
  return x < 0 && !is_whole ? NOT_A_NUMBER : sign * power;
}

#if !IS_DOUBLE
/* What fast-math makes of powf. The error grows with the result's exponent. */
float __gpu_approximate_powf(float x, float y) {
  float product = y * __gpu_flushed_log2(ABS(x)), size = __gpu_flushed_exp2(y == 0 ? 0 : product);
  uint32_t sign_if_odd = __builtin_truncf(y * 0.5f) * 2 == y ? 0 : 1u << 31;
  return with_top(size, top_of(size) | (top_of(x) & sign_if_odd));
}
#endif

/* Newton's steps from the hardware's 2^(log2 x / 3). */
HELPER T cube_root_of(T x) {
  float guess = __gpu_flushed_exp2(__gpu_flushed_log2((float)x) * (1.0f / 3));
  T root = guess, slope = __gpu_flushed_reciprocalf(guess * guess * -3);
  if (IS_DOUBLE) root = FMA(FMA(root * root, root, -x), slope, root);
  return FMA(FMA(root * root, root, -x), slope, root);
}

T F(cbrt)(T x) {
  T size = ABS(x), scale = WITH_SIGN(1, x);
  if (RARELY(!is_between(size, PICK(LEAST_NORMAL, 0x1p-100f), INFINITE))) {
    if (x == 0 || !is_smaller(x, 1)) return x;
    size *= 0x1p54f;
    scale *= 0x1p-18f;
  }
  if (!IS_DOUBLE) return scale * cube_root_of(size);
  int32_t thirds = ((uint32_t)top_of(size) >> TOP_DIGITS) * 0x5556 >> 16;
  return shifted(scale, thirds - BIAS / 3) * cube_root_of(shifted(size, BIAS - 3 * thirds));
}

T F(hypot)(T x, T y) {
  const T wide = PICK(0x1p900, 0x1p100f), step = PICK(0x1p700, 0x1p100f);
  T square = FMA(x, x, y * y), scale = 1;
  if (RARELY(!is_between(square, 1 / wide, wide))) {
    if (ABS(x) == INFINITE || ABS(y) == INFINITE) return INFINITE;
    T inverse = square < 1 ? step : 1 / step;
    scale = square < 1 ? 1 / step : step;
    x *= inverse, y *= inverse;
    square = FMA(x, x, y * y);
  }
  return scale * root_of(square);
}
