// An atomic update of a member that is not aligned.
// seeds: 3
#include "check.h"

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    struct __attribute__((packed, aligned(8))) {
      int aligned;
      char tag;
      long shifted;
    } record = {0};
#pragma omp target parallel num_threads(size)
    {
#pragma omp atomic
      record.aligned++;
#pragma omp atomic
      record.shifted += 1l << 31;
    }
    CHECK(record.aligned == size && record.shifted == (long)size << 31);
  }
}
