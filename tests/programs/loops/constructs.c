// `loop`, `simd`, `sections`, `ordered` and `nowait` in target regions.
// seeds: 1
#include "check.h"

int main(void) {
  int grid[6][40] = {0};
#pragma omp target teams loop
  for (int row = 0; row < 6; row++) {
#pragma omp loop
    for (int column = 0; column < 40; column++) grid[row][column] += row + column;
  }
#pragma omp target simd collapse(2)
  for (int row = 0; row < 6; row++)
    for (int column = 0; column < 40; column++) grid[row][column] *= 2;
  CHECK(grid[0][1] == 2 && grid[5][39] == 88);

  FOR_EACH_TEAM_SIZE(size) {
    int order[70], next = 0, ran[3] = {0}, last = 0;
#pragma omp target parallel num_threads(size) map(next, last)
    {
#pragma omp sections lastprivate(last) nowait
      {
        last = ++ran[0];
#pragma omp section
        last = 10 * ++ran[1];
#pragma omp section
        last = 100 * ++ran[2];
      }
#pragma omp for ordered schedule(dynamic)
      for (int i = 0; i < 70; i++) {
        if (i % 10 == 9) continue;
#pragma omp ordered
        order[next++] = i;
      }
    }
    CHECK(ran[0] == 1 && ran[1] == 1 && ran[2] == 1 && last == 100 && next == 63);
    for (int i = 1; i < 63; i++) CHECK(order[i - 1] < order[i]);
  }
}
