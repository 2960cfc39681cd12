// `is_device_ptr` gets memory from `malloc`.
#include <omp.h>
int main(void) {
#ifdef FIXED
  int *buffer = omp_target_alloc(64, 0);
#else
  int *buffer = malloc(64);
#endif
#pragma omp target is_device_ptr(buffer)
  buffer[0] = 1; // error: host-pointer buffer
}
