// `declare target` variables have their own storage on the device.
// devices: sim
// levels: -O2
#include "check.h"

#pragma omp declare target
int resident[3] = {1, 2, 3}, unused_by_kernels = 5;
float *pointer;
#pragma omp end declare target

int linked[4];
#pragma omp declare target link(linked)

static int read_linked(int index) { return linked[index]; }
static void scale(void) { pointer[1] *= 2; }

int main(void) {
  CHECK(omp_target_is_present(resident, 0) && !omp_target_is_present(linked, 0));
  resident[0] = 10;
  int seen = 0;
#pragma omp target map(from : seen) map(tofrom : resident)
  seen = resident[0]++;
  CHECK(seen == 1 && resident[0] == 10);
#pragma omp target exit data map(delete : resident)
#pragma omp target update from(resident[0 : 1])
  CHECK_EQUAL(resident[0], 2);

  unused_by_kernels = 6;
#pragma omp target update to(unused_by_kernels)
  unused_by_kernels = 7;
#pragma omp target update from(unused_by_kernels)
  CHECK_EQUAL(unused_by_kernels, 6);

  linked[2] = 22;
#pragma omp target map(from : seen) map(to : linked[2 : 2])
  seen = read_linked(2);
  CHECK(seen == 22 && !omp_target_is_present(&linked[2], 0));

  float values[2] = {1, 4};
  pointer = values;
#pragma omp target map(pointer[0 : 2])
  scale();
  CHECK(values[1] == 8 && pointer == values);
}
