// Reductions by part of a team, and by lanes that are scattered over their warps.
// devices: sim
// env: OMP_NUM_THREADS=8
// seeds: 3
#include "check.h"

static long sum_to(int count) {
  long sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 1; i <= count; i++) sum += i;
  return sum;
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int some = size - size / 3;
    long of_some = 0, of_scattered = 0;
#pragma omp target teams num_teams(1) thread_limit(size) map(of_some, of_scattered)
    {
#pragma omp parallel num_threads(some) reduction(+ : of_some)
      of_some += 1 + omp_get_thread_num();

      // Lanes reduce alone in nested regions of different lengths, and then all meet again.
#pragma omp parallel reduction(+ : of_scattered)
      {
        int me = omp_get_thread_num();
        CHECK(omp_get_num_threads() == size);
        if (me * me % 7 < 2) of_scattered += sum_to(1 + me % 11);
      }
    }
    long expected = 0;
    for (int i = 0; i < size; i++) expected += i * i % 7 < 2 ? (1 + i % 11) * (2 + i % 11) / 2 : 0;
    CHECK_EQUAL(of_some, some * (some + 1) / 2);
    CHECK_EQUAL(of_scattered, expected);

    // Without a parallel region, each of these teams is one lane.
    short teams = 0;
#pragma omp target teams distribute num_teams(size) reduction(+ : teams)
    for (int i = 0; i < 2 * size; i++) teams += omp_get_num_teams() == size;
    CHECK_EQUAL(teams, 2 * size);
  }
}
