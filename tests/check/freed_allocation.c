// Device memory is used after `omp_target_free`.
#include <omp.h>
int main(void) {
  int *work = omp_target_alloc(16, 0), result = 0;
#pragma omp target is_device_ptr(work)
  work[0] = 9;
#ifndef FIXED
  omp_target_free(work, 0);
#endif
#pragma omp target is_device_ptr(work) map(from : result)
  result = work[0]; // error: use-after-unmap work
  return result != 9;
}
