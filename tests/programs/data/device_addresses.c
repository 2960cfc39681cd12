// `use_device_ptr` and `use_device_addr` give what `is_device_ptr` and `has_device_addr` take.
// levels: -O2
#include "check.h"

int main(void) {
  int array[8] = {0}, *p = calloc(8, sizeof *p), *host_p = p, scalar = 1;
#pragma omp target data map(p[4 : 4], array[2 : 3], scalar)
  {
#pragma omp target data use_device_ptr(p) use_device_addr(array[2 : 3], scalar)
    {
      CHECK_EQUAL(p != host_p, wants_device());
      CHECK(p + 4 == omp_get_mapped_ptr(host_p + 4, 0));
#pragma omp target is_device_ptr(p) has_device_addr(array[2 : 3], scalar)
      p[5] = array[3] = ++scalar;
    }
    CHECK(p == host_p);
  }
  CHECK(p[5] == 2 && array[3] == 2 && scalar == 2);
}
