// SSE and AVX intrinsics give on the device the bits that the host's processor gives.
// flags: -mavx2 -mfma -mf16c -mbmi -mbmi2
// levels: -O2
// devices: sim
// not-cpu: it has the processor's own instructions
// generic: no
#include "check.h"
#include <cpuid.h>
#include <immintrin.h>
#include <math.h>

typedef union {
  __m256i i;
  __m256 f;
  __m256d d;
  __m128i i4;
  __m128 f4;
  __m128d d2;
  unsigned char bytes[32];
  unsigned long word;
} Vector;

// `a` and `b` hold random bits, `f` and `g` hold floats, and `d` and `e` doubles.
#define CASES(X)                                                                                   \
  X(f, _mm256_max_ps(f.f, g.f)) X(d2, _mm_min_sd(d.d2, e.d2)) X(f4, _mm_cmpnle_ss(f.f4, g.f4))     \
  X(d2, _mm_cmp_sd(d.d2, e.d2, _CMP_NEQ_OQ)) X(f4, _mm_cmp_ss(f.f4, g.f4, _CMP_NGE_UQ))            \
  X(word, _mm_comilt_ss(f.f4, g.f4) + 2 * _mm_ucomineq_sd(d.d2, e.d2))                             \
  X(word, _mm_cvtsd_si64(d.d2) + _mm_cvttss_si32(f.f4)) X(i, _mm256_cvtps_epi32(f.f))              \
  X(i4, _mm_cvttpd_epi32(d.d2)) X(f4, _mm256_cvtpd_ps(d.d)) X(f4, _mm_cvtsd_ss(f.f4, d.d2))        \
  X(f, _mm256_floor_ps(f.f)) X(d2, _mm_ceil_sd(d.d2, e.d2)) X(d, _mm256_addsub_pd(d.d, e.d))       \
  X(f, _mm256_hsub_ps(f.f, g.f)) X(f, _mm256_fmaddsub_ps(f.f, g.f, f.f))                           \
  X(f, _mm256_dp_ps(f.f, g.f, 0xb6)) X(f4, _mm_insert_ps(f.f4, g.f4, 0x94))                        \
  X(i4, _mm_cvtps_ph(_mm_and_ps(f.f4, _mm_cmpord_ps(f.f4, f.f4)), 0))                              \
  X(f, _mm256_blendv_ps(f.f, g.f, a.f)) X(i, _mm256_blendv_epi8(a.i, b.i, a.i))                    \
  X(word, _mm256_movemask_pd(a.d) + 16l * _mm256_movemask_epi8(b.i))                               \
  X(i, _mm256_packus_epi16(a.i, b.i)) X(i4, _mm_packs_epi32(a.i4, b.i4))                           \
  X(i4, _mm_avg_epu8(a.i4, b.i4)) X(i4, _mm_madd_epi16(a.i4, b.i4))                                \
  X(i4, _mm_maddubs_epi16(a.i4, b.i4)) X(i4, _mm_mulhi_epi16(a.i4, b.i4))                          \
  X(i4, _mm_mulhi_epu16(a.i4, b.i4)) X(i4, _mm_mulhrs_epi16(a.i4, b.i4))                           \
  X(i4, _mm_sad_epu8(a.i4, b.i4)) X(i, _mm256_mpsadbw_epu8(a.i, b.i, 0x1e))                        \
  X(i4, _mm_minpos_epu16(a.i4)) X(i, _mm256_hadds_epi16(a.i, b.i))                                 \
  X(i4, _mm_sign_epi8(a.i4, b.i4)) X(i4, _mm_adds_epu8(a.i4, b.i4))                                \
  X(i4, _mm_srai_epi16(a.i4, b.word % 20)) X(i4, _mm_sll_epi32(a.i4, _mm_set_epi64x(-1, b.word % 40))) \
  X(i, _mm256_srlv_epi64(a.i, _mm256_srli_epi64(b.i, 57))) X(i, _mm256_shuffle_epi8(a.i, b.i))     \
  X(d, _mm256_permutevar_pd(d.d, b.i)) X(i, _mm256_permutevar8x32_epi32(a.i, b.i))                 \
  X(word, _mm256_testc_si256(a.i, a.i & b.i) + 2 * _mm_testnzc_pd(a.d2, b.d2) + 4 * _mm_testz_si128(a.i4, b.i4)) \
  X(word, _mm_crc32_u64(a.word, b.word) ^ _mm_crc32_u8(a.word, b.word))                            \
  X(word, _pdep_u32(a.word, b.word) + 3l * _pext_u32(a.word, b.word))                              \
  X(word, _bzhi_u64(a.word, b.word % 80) ^ _bextr_u32(a.word, b.word % 37, b.word % 41))           \
  X(i4, _mm_lddqu_si128((const void *)(in->bytes + 3)))                                            \
  X(f, _mm256_maskload_ps((const float *)(in + 2), a.i))                                           \
  X(i4, _mm_mask_i64gather_epi32(a.i4, (const int *)in, _mm_srli_epi64(b.i4, 59), a.i4, 2))

#define NAME(member, value) #value,
static const char *const names[] = {CASES(NAME) "stores"};
enum { COUNT = sizeof names / sizeof *names, ROUNDS = 32 };

static void compute(const Vector *in, Vector *out) {
  Vector a = in[0], b = in[1], f = in[2], g = in[3], d = in[4], e = in[5];
  _mm_prefetch(in, _MM_HINT_T0);
  __asm__("# a comment" : "+x"(f.f), "+r"(a.word) : : "memory");
#define COMPUTE(member, value) out++->member = value;
  CASES(COMPUTE)
  _mm256_maskstore_epi64((long long *)out, a.i, b.i);
  _mm_maskmoveu_si128(a.i4, b.i4, (char *)out + 5);
  _mm_sfence();
}

__attribute__((target_clones("avx2", "default"))) int next(int n) { return n + 1; }

static double random_real(void) {
  static const double unusual[] = {NAN, INFINITY, -0.0, 0, 2.5, 3e9, -1e30, 1};
  return rand() % 4 ? (rand() % 4001 - 2000) / 7.0 : unusual[rand() % 8];
}

// A GPU has its own NaN.
static void forget_nans(Vector *v, const char *name) {
  for (int i = 0; i < 8; i++) {
    if ((strstr(name, "_ps(") || strstr(name, "_ss(")) && isnan(v->f[i])) v->f[i] = NAN;
    if ((strstr(name, "_pd(") || strstr(name, "_sd(")) && isnan(v->d[i / 2])) v->d[i / 2] = NAN;
  }
}

int main(void) {
  static Vector in[ROUNDS][6], out[ROUNDS][COUNT];
  for (int round = 0; round < ROUNDS; round++)
    for (int i = 0; i < 32; i++)
      for (int side = 0; side < 2; side++) {
        in[round][side].bytes[i] = rand() % 5 ? rand() : rand() % 2 * 128;
        in[round][2 + side].f[i / 4] = random_real();
        in[round][4 + side].d[i / 8] = random_real();
      }
  float root;
  unsigned leaves;
#pragma omp target teams distribute parallel for map(to : in) map(out) map(from : root, leaves)
  for (int round = 0; round < ROUNDS; round++) {
    compute(in[round], out[round]);
    if (round == 0) root = _mm_rsqrt_ps(_mm_set1_ps(16 + round))[2], leaves = next(__get_cpuid_max(0, NULL) + __builtin_cpu_supports("sse2"));
  }
  CHECK(root == 0.25f && leaves == 1);
  int failures = 0;
  for (int round = 0; round < ROUNDS; round++) {
    Vector expected[COUNT];
    compute(in[round], memset(expected, 0, sizeof expected));
    for (int i = 0; i < COUNT; i++) {
      forget_nans(&expected[i], names[i]);
      forget_nans(&out[round][i], names[i]);
      if (memcmp(&expected[i], &out[round][i], sizeof(Vector))) failures++, printf("%s in round %d\n", names[i], round);
    }
  }
  CHECK_EQUAL(failures, 0);
}
