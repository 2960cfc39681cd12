/* What the benchmark programs share.
 *
 * Each program runs its kernel once and checks the result. Given a number of runs it uses the sizes for a
 * real GPU, and then also times that many more, on data that is already there.
 * With -DCUDA_TWIN it launches the kernel of its .cu file instead of the OpenMP one, and with
 * -DOPENCL_TWIN too, that of its .cl file. -DON_CPU keeps the sizes for counts, and limits the time. */

#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef SMALL
#define SIZE(for_tests, for_counts, for_times) (for_tests)
#elif defined ON_CPU
#define SIZE(for_tests, for_counts, for_times) (for_counts)
#else
#define SIZE(for_tests, for_counts, for_times) (argc > 1 ? (for_times) : (for_counts))
#endif
#ifdef ON_CPU
#define MOST_SECONDS 0.1
#else
#define MOST_SECONDS 1e9
#endif
#define NEW(Type, count) ((Type *)calloc(count, sizeof(Type)))
#define PRAGMA(text) _Pragma(#text)

static inline double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

/* Prints the time of each run of `statement`, and the bytes that a run must move. */
#define PRINT_TIME(statement, bytes)                                                               \
  {                                                                                                \
    double deadline = seconds_now() + MOST_SECONDS;                                                \
    for (int run = 0, runs = atoi(argv[1]); run < runs && seconds_now() < deadline; run++) {       \
      double before = seconds_now();                                                               \
      statement;                                                                                   \
      printf("wall %.9f\n", seconds_now() - before);                                               \
    }                                                                                              \
    printf("bytes %.0f\n", (double)(bytes));                                                       \
  }

#ifdef OPENCL_TWIN
#include "opencl.h"
#define TIME(call, bytes, ...)                                                                     \
  if (argc > 1) PRINT_TIME(run_again(), bytes)
#elif defined CUDA_TWIN
#include "twin.h"
#define TIME(call, bytes, ...)                                                                     \
  if (argc > 1) {                                                                                  \
    PRINT_TIME(run_again(), bytes)                                                                 \
    for (int run = 0; run <= atoi(argv[1]); run++) print_kernel_time();                            \
  }
#else
/* The last arguments are the array sections that `call` maps. */
#define TIME(call, bytes, ...)                                                                     \
  if (argc > 1) {                                                                                  \
    PRAGMA(omp target data map(to : __VA_ARGS__))                                                  \
    PRINT_TIME(call, bytes)                                                                        \
  }
#endif
