// The index is read again after the lock is released.
#include <omp.h>

int main(void) {
  int length = 0, list[64] = {0};
#pragma omp target map(tofrom : length)
  {
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(64)
    {
      omp_set_lock(&lock);
      int place = length++;
      omp_unset_lock(&lock);
#ifndef FIXED
      place += length > 64; // error: data-race length
#endif
      list[place] = 1;
    }
    omp_destroy_lock(&lock);
  }
  return list[63] != 1;
}
