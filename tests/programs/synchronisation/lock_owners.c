// A task owns a nestable lock: another task on the same thread cannot take it.
// devices: sim
// not-cpu: libomp's locks belong to threads
#include "check.h"

int main(void) {
  int in_task = -1, in_region = -1, in_owner = -1;
#pragma omp target map(in_task, in_region, in_owner)
  {
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
    omp_set_nest_lock(&lock);
#pragma omp task shared(lock, in_task) if (0)
    in_task = omp_test_nest_lock(&lock);
#pragma omp parallel masked
    in_region = omp_test_nest_lock(&lock);
    in_owner = omp_test_nest_lock(&lock);
  }
  CHECK(in_task == 0 && in_region == 0 && in_owner == 2);
}
