// The host fills a block that no kernel has named yet.
#include <omp.h>
int main(void) {
  int *other = omp_target_alloc(64, 0);
  int *block = omp_target_alloc(64, 0);
#ifdef FIXED
  omp_target_memset(block, 0, 64, 0);
#else
  block[3] = 0; // error: device-pointer block
#endif
  omp_target_free(block, 0);
  omp_target_free(other, 0);
}
