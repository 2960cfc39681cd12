// `omp_target_alloc` takes bytes.
#include <omp.h>
int main(void) {
  int n = 40;
#ifdef FIXED
  int *work = omp_target_alloc(n * sizeof *work, 0);
#else
  int *work = omp_target_alloc(n, 0);
#endif
#pragma omp target teams distribute parallel for is_device_ptr(work)
  for (int i = 0; i < n; i++)
    work[i] = i; // error: out-of-bounds work
  omp_target_free(work, 0);
}
