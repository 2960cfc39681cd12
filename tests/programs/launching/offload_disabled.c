// With offloading disabled, the host is the only device, whatever WARPLINE_DEVICE says.
// devices: sim only
// levels: -O2
// env: OMP_TARGET_OFFLOAD=DISABLED
#include "check.h"

int main(void) {
  int on_host = 0, copy[2] = {1, 2};
#pragma omp target map(to : on_host) firstprivate(copy)
  on_host = omp_is_initial_device() + (copy[0] = 0);
  CHECK(on_host == 1 && copy[0] == 1 && omp_get_num_devices() == 0);
}
