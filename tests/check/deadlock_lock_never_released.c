// One path leaves the lock held.
#include <omp.h>

int main(void) {
  int count = 0;
#pragma omp target map(tofrom : count)
  {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(8)
    {
      omp_set_lock(&lock); // error: deadlock
      count++;
#ifndef FIXED
      if (count != 3)
#endif
        omp_unset_lock(&lock);
    }
  }
  return count != 8;
}
