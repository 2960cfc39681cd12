// A `device_type(nohost)` region runs on a device, and refuses to fall back.
// devices: sim
// status: 1
// output: ran on the device
#include "check.h"

int main(void) {
  for (int offloads = 1; offloads >= 0; offloads--) {
    int on_device = 0;
#pragma omp target device_type(nohost) if (offloads) map(on_device) // stderr: cannot run on the host
    on_device = !omp_is_initial_device();
    if (on_device) puts("ran on the device");
  }
}
