// Whole arrays, and sections whose length is known only at run time.
// seeds: 1
#include "check.h"

static void histogram(long *bins, int first, int count, int size) {
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(size) reduction(+ : bins[first : count])
  for (int i = 0; i < 600; i++) bins[first + i % count] += 2;
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int peaks[2][3] = {{0, 0, 5000}};
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(size) reduction(max : peaks)
    for (int i = 0; i < 600; i++)
      if (i > peaks[i % 2][i % 3]) peaks[i % 2][i % 3] = i;
    CHECK(peaks[0][0] == 594 && peaks[1][2] == 599 && peaks[0][2] == 5000);

    long bins[12] = {1, 1, 1};
    histogram(bins, 2, 6, size);
    CHECK(bins[1] == 1 && bins[2] == 201 && bins[7] == 200 && bins[8] == 0);
  }
}
