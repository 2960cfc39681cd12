// The host reads or releases what a deferred region still uses.
#include <omp.h>
#include <stdlib.h>

#ifdef FIXED
#define WAIT _Pragma("omp taskwait")
#else
#define WAIT
#endif

enum { N = 64 };

// The value happens to be the one that the host has.
static double read_in_data_region(void) {
  double a[N] = {0}, first;
#pragma omp target data map(tofrom : a)
  {
#pragma omp target teams distribute parallel for nowait
    for (int i = 0; i < N; i++)
      a[i] = i;
    WAIT
    first = a[0]; // error: task-race a
  }
  return first;
}

static void freed(void) {
  int *b = calloc(N, sizeof *b), *c = omp_target_alloc(sizeof *c, omp_get_default_device());
#pragma omp target nowait map(tofrom : b[0 : N])
  b[0]++;
  WAIT
  free(b); // error: task-race b
#pragma omp target nowait is_device_ptr(c)
  c[0] = 1; // error: task-race c
  WAIT
  omp_target_free(c, omp_get_default_device());
}

static void returns(int *result) {
  int d[N] = {1};
#pragma omp target nowait map(to : d) map(from : result[0 : 1])
  result[0] = d[0];
  WAIT
} // error: task-race d

// Each side has its own use for the array.
static int correct(void) {
  int scratch[N], sum = 0;
#pragma omp target data map(alloc : scratch)
  {
#pragma omp target nowait
    scratch[0] = 1;
    for (int i = 0; i < N; i++)
      scratch[i] = 2;
    for (int i = 0; i < N; i++)
      sum += scratch[i];
  }
  return sum;
}

int main(void) {
  int result;
  freed();
  returns(&result);
#pragma omp taskwait
  return read_in_data_region() != 0 || correct() != 2 * N || result != 1;
}
