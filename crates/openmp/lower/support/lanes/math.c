/* The device's libm, for the vectoriser to inline where each lane has its own argument.
 *
 * A CPU has exact instructions for what a GPU approximates, so every bound of the device's holds. */

#define expf unused_expf
#define exp2f unused_exp2f
#include "../gpu/math/functions.h"
#undef expf
#undef exp2f

#define PRIMITIVE __attribute__((always_inline))

/* The GPU's own start from its instruction for 2^x. These are within an ULP. */
float expf(float x) {
  Doublingsf split = doublings_of(x);
  return finish_power(exp_near_zero(split.r), split.bits, x, 86.0f, 105.0f);
}

PRIMITIVE float exp2f(float x) {
  const float rounder = 0x1.8p23f;
  float sum = x + rounder, f = x - (sum - rounder);
  float power = exp_near_zero(__builtin_fmaf(f, LN_2_FLOAT, f * LN_2_REST_FLOAT));
  return finish_power(power, (uint32_t)top_of(sum) - top_of(rounder), x, 125.0f, 152.0f);
}

PRIMITIVE float __gpu_approximate_exp2(float x) { return exp2f(x); }
PRIMITIVE float __gpu_flushed_exp2(float x) { return exp2f(x); }
PRIMITIVE float __gpu_flushed_log2(float x) { [[clang::always_inline]] return log2f(x); }
PRIMITIVE float __gpu_flushed_reciprocalf(float x) { return 1 / x; }
PRIMITIVE float __gpu_flushed_reciprocal_rootf(float x) { return 1 / __builtin_sqrtf(x); }
PRIMITIVE double __gpu_flushed_reciprocal(double x) { return 1 / x; }
PRIMITIVE double __gpu_flushed_reciprocal_root(double x) { return 1 / __builtin_sqrt(x); }
PRIMITIVE uint32_t __gpu_high_half(double x) { return __builtin_bit_cast(uint64_t, x) >> 32; }
PRIMITIVE uint32_t __gpu_low_half(double x) { return __builtin_bit_cast(uint64_t, x); }

PRIMITIVE double __gpu_join_halves(uint32_t low, uint32_t high) {
  return __builtin_bit_cast(double, (uint64_t)high << 32 | low);
}
