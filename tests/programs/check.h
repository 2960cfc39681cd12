// What the test programs check their results with. A failed check ends the program with status 1.

#ifndef CHECK_H
#define CHECK_H

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
  ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), exit(1)))

// For integers. It prints both values.
#define CHECK_EQUAL(actual, expected)                                                              \
  check_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)

// For floating-point values. The tolerance is relative, or absolute below 1.
#define CHECK_NEAR(actual, expected, tolerance)                                                    \
  check_near((double)(actual), (double)(expected), tolerance, #actual, __FILE__, __LINE__)

static inline void check_equal(long long actual, long long expected, const char *text,
                               const char *file, int line) {
  if (actual == expected) return;
  fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, text, actual, expected);
  exit(1);
}

static inline void check_near(double actual, double expected, double tolerance, const char *text,
                              const char *file, int line) {
  double scale = __builtin_fabs(expected) > 1 ? __builtin_fabs(expected) : 1;
  if (__builtin_fabs(actual - expected) <= tolerance * scale) return;
  fprintf(stderr, "%s:%d: %s is %.17g, not %.17g\n", file, line, text, actual, expected);
  exit(1);
}

// Whether this run was asked to use a device, which has its own memory. It does not ask the runtime.
static inline int wants_device(void) {
  const char *device = getenv("WARPLINE_DEVICE");
  return device && strcmp(device, "host") != 0;
}

// Whether that device is a GPU, real or simulated.
static inline int wants_gpu(void) { return wants_device() && strcmp(getenv("WARPLINE_DEVICE"), "cpu") != 0; }

// Repeats a statement for team sizes below, at and above a warp. Only a GPU gets the large ones.
static const int team_sizes[] = {1, 7, 32, 33, 96, 1024, 0};
#define FOR_EACH_TEAM_SIZE(size)                                                                   \
  for (int size##_index = 0, size;                                                                 \
       (size = team_sizes[size##_index]) && (size < 32 || wants_gpu()); size##_index++)

#endif
