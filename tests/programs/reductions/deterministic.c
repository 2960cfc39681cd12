// With -fopenmp-deterministic, no floating-point sum depends on the order in which teams finish.
// A seeded simulator gives each launch another schedule.
// flags: -fopenmp-deterministic
// devices: sim
// not-cpu: its reductions add in the order in which cores end
// seeds: 3
#include "check.h"

enum { COUNT = 3000 };

static void sum(const float *x, int size, int bins, float *total, float *binned) {
#pragma omp target teams distribute parallel for num_teams(size < 1024 ? 11 : 3) thread_limit(size) \
    map(to : x[ : COUNT]) reduction(+ : total[ : 1], binned[ : bins]) schedule(dynamic, 3)
  for (int i = 0; i < COUNT; i++) {
    CHECK(omp_get_num_threads() == size);
    *total += x[i], binned[i % bins] += x[i];
  }
}

int main(void) {
  float x[COUNT];
  double exact = 0;
  for (int i = 0; i < COUNT; i++) exact += x[i] = 1.0f / (1 + i * 7919 % 1013);
  FOR_EACH_TEAM_SIZE(size) {
    float first[4] = {0};
    sum(x, size, 3, first, first + 1);
    CHECK_NEAR(first[0], exact, 1e-5);
    CHECK_NEAR(first[1] + first[2] + first[3], exact, 1e-5);
    for (int run = 0; run < 2; run++) {
      float again[4] = {0};
      sum(x, size, 3, again, again + 1);
      CHECK(memcmp(first, again, sizeof first) == 0);
    }
  }
}
