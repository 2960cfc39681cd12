// The threads of a team share a doacross nest, under any schedule.
// seeds: 3
#include "check.h"

enum { ROWS = 41, COLUMNS = 6, MODULUS = 1000003 };

static int cell(int (*grid)[COLUMNS], int i, int j) {
  return ((i >= 2 ? grid[i - 2][j] : 1) + 3 * (i && j ? grid[i - 1][j - 1] : i) + (j ? grid[i][j - 1] : 0)) % MODULUS;
}

#define PRAGMA(text) _Pragma(#text)
#define SWEEP(which, ...)                                                                          \
  PRAGMA(omp for ordered(2) __VA_ARGS__)                                                           \
  for (int i = 0; i < ROWS; i++)                                                                   \
    for (int j = 0; j < COLUMNS; j++) {                                                            \
      PRAGMA(omp ordered doacross(sink : i - 2, j) doacross(sink : i - 1, j - 1) doacross(sink : i, j - 1)) \
      grids[which][i][j] = cell(grids[which], i, j);                                               \
      if (which == 0) owners[i] = omp_get_thread_num();                                            \
      PRAGMA(omp ordered doacross(source :))                                                       \
    }

int main(void) {
  int expected[ROWS][COLUMNS];
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++) expected[i][j] = cell(expected, i, j);
  FOR_EACH_TEAM_SIZE(size) {
    int grids[5][ROWS][COLUMNS], owners[ROWS];
#pragma omp target parallel num_threads(size)
    {
      CHECK(omp_get_num_threads() == size);
      SWEEP(0, schedule(static, 2) nowait)
      SWEEP(1, schedule(static) nowait)
      SWEEP(2, schedule(dynamic) nowait)
      SWEEP(3, collapse(2) nowait)
      SWEEP(4, collapse(2) schedule(guided, 5))
    }
    for (int which = 0; which < 5; which++) CHECK(!memcmp(grids[which], expected, sizeof expected));
    for (int i = 0; i < ROWS; i++) CHECK_EQUAL(owners[i], i / 2 % size);
  }
}
