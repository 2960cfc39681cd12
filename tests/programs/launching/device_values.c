// Only the device knows some of the values that shape a region.
// seeds: 3
#include "check.h"

enum { COUNT = 500 };

int main(void) {
  int hits[COUNT] = {0};
#pragma omp target teams num_teams(4)
  {
    int threads = 3 + omp_get_team_num();
#pragma omp distribute parallel for num_threads(threads) if (omp_get_team_num() != 1)
    for (int i = 0; i < COUNT; i++) {
#pragma omp atomic
      hits[i]++;
    }
  }

  // All teams advance one pointer.
  int *next = hits;
#pragma omp target teams distribute parallel for map(hits) num_teams(4) num_threads(7)
  for (int i = 0; i < COUNT; i++) {
    int *own;
#pragma omp atomic capture
    own = next++;
    *own += 10;
  }

  int device = omp_get_default_device(), count = COUNT;
  int *bound = omp_target_alloc(sizeof count, device);
  omp_target_memcpy(bound, &count, sizeof count, 0, 0, device, omp_get_initial_device());
#pragma omp target teams distribute parallel for is_device_ptr(bound)
  for (long i = 0; i < (long)*bound; i++) hits[i] += 100;
  omp_target_free(bound, device);
  for (int i = 0; i < COUNT; i++) CHECK_EQUAL(hits[i], 111);

  int threads = 1, size = 0;
#pragma omp target map(size)
  {
    threads = 6;
#pragma omp parallel num_threads(threads) reduction(+ : size)
    size++;
  }
  CHECK_EQUAL(size, 6);

  // No thread may write the variable back before all have read the bounds.
  for (int round = 0; round < 20; round++) {
    int position = 0, runs = 0;
#pragma omp target parallel for num_threads(7) lastprivate(position) reduction(+ : runs)
    for (int k = position; k < 100; k++) runs++, position = k + 1;
    CHECK(runs == 100 && position == 100);
  }
}
