// Under -fopenmp-cuda-mode, storing a local's address does not move it: this one would not fit the
// sharing stack. A local that a region names is still shared.
// flags: -fopenmp-cuda-mode
// env: WARPLINE_SHARING_STACK_SIZE=16
// seeds: 3
#include "check.h"

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int total = 0, *volatile pointers[1024];
#pragma omp target thread_limit(size) map(total)
    {
      int named = 0;
#pragma omp parallel num_threads(size)
      {
        int me = omp_get_thread_num(), own[64 + size % 2];
        pointers[me] = own;
        pointers[me][me % 64] = me + 1;
#pragma omp atomic
        named += own[me % 64];
      }
      total = named;
    }
    CHECK_EQUAL(total, size * (size + 1) / 2);
  }
}
