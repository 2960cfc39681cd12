// `loop` with each binding, `simd` and `sections`.
// seeds: 3
#include "check.h"

enum { ROWS = 6, COLUMNS = 40 };

static void add_to_row(int *row, int value) {
#pragma omp loop bind(parallel)
  for (int column = 0; column < COLUMNS; column++) row[column] += value;
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int grid[ROWS][COLUMNS] = {0};
#pragma omp target teams loop thread_limit(size)
    for (int row = 0; row < ROWS; row++) {
#pragma omp loop bind(thread)
      for (int column = 0; column < COLUMNS; column++) grid[row][column] += row + column;
    }
#pragma omp target simd collapse(2)
    for (int row = 0; row < ROWS; row++)
      for (int column = 0; column < COLUMNS; column++) grid[row][column] *= 2;
#pragma omp target teams loop num_teams(2) thread_limit(size)
    for (int row = 0; row < ROWS; row++) {
#pragma omp parallel num_threads(size)
      add_to_row(grid[row], 1000 * omp_get_num_threads());
    }
    for (int row = 0; row < ROWS; row++)
      for (int column = 0; column < COLUMNS; column++)
        CHECK_EQUAL(grid[row][column], 2 * (row + column) + 1000 * size);

    int ran[3] = {0}, last = 0, first = 5;
#pragma omp target parallel num_threads(size) map(last, first)
    {
      CHECK(omp_get_num_threads() == size);
#pragma omp sections firstprivate(first) lastprivate(last)
      {
        last = ++ran[0];
#pragma omp section
        last = 10 * ++ran[1];
#pragma omp section
        last = 100 * ++ran[2] + first++;
      }
      CHECK(ran[0] == 1 && ran[1] == 1 && ran[2] == 1 && last == 105);
    }
    CHECK(last == 105 && first == 5);
  }
}
