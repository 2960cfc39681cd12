// Each device has its own data, and the default device is a setting of the task.
// devices: sim only
// not-cpu: there is only one
// levels: -O2
// env: WARPLINE_SIM_DEVICES=3
// env: OMP_DEFAULT_DEVICE=2
#include "check.h"

static int number_of_default_device(void) {
  int number = -1;
#pragma omp target map(from : number)
  number = omp_get_device_num();
  return number;
}

int main(void) {
  CHECK(omp_get_num_devices() == 3 && omp_get_initial_device() == 3 && omp_get_device_num() == 3);
  CHECK_EQUAL(number_of_default_device(), 2);
  omp_set_default_device(1);
  CHECK_EQUAL(number_of_default_device(), 1);

  int value[1];
  for (int device = 0; device < 3; device++) {
#pragma omp target enter data map(alloc : value) device(device)
#pragma omp target device(device)
    value[0] = 10 * omp_get_num_devices() + omp_get_device_num();
  }
  void *from = omp_get_mapped_ptr(value, 2), *to = omp_get_mapped_ptr(value, 0);
  CHECK_EQUAL(omp_target_memcpy(to, from, sizeof value, 0, 0, 0, 2), 0);
  for (int device = 0; device < 3; device++) {
#pragma omp target exit data map(from : value) device(device)
    CHECK_EQUAL(value[0], device == 1 ? 31 : 32);
  }

  int hosts[] = {omp_initial_device, omp_get_initial_device()};
  for (int i = 0; i < 2; i++) {
    int on_host = 0;
#pragma omp target map(on_host) device(hosts[i])
    on_host = omp_is_initial_device();
    CHECK(on_host);
  }
}
