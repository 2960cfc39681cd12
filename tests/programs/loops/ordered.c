// `ordered` blocks run in the order of their iterations, and doacross loops keep their dependences.
// seeds: 3
#include "check.h"

enum { COUNT = 70, SIDE = 9 };

#define PRAGMA(text) _Pragma(#text)
// Some iterations have no block.
#define APPEND(list, ...)                                                                          \
  PRAGMA(omp for ordered __VA_ARGS__)                                                              \
  for (int i = COUNT - 1; i >= 0; i--) {                                                           \
    if (i % 10 == 0) continue;                                                                     \
    PRAGMA(omp ordered)                                                                            \
    lists[list][lengths[list]++] = i;                                                              \
  }

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int lists[4][COUNT], lengths[4] = {0}, paths[SIDE][SIDE];
#pragma omp target parallel num_threads(size)
    {
      CHECK(omp_get_num_threads() == size);
      APPEND(0, nowait)
      APPEND(1, schedule(static, 3) nowait)
      APPEND(2, schedule(dynamic) nowait)
      APPEND(3, schedule(guided, 2))
#pragma omp for ordered(2)
      for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) {
#pragma omp ordered doacross(sink : i - 1, j) doacross(sink : i, j - 1)
          paths[i][j] = i && j ? paths[i - 1][j] + paths[i][j - 1] : 1;
#pragma omp ordered doacross(source :)
        }
    }
    for (int list = 0; list < 4; list++) {
      int next = 0;
      for (int i = COUNT - 1; i >= 0; i--)
        if (i % 10) CHECK_EQUAL(lists[list][next++], i);
      CHECK_EQUAL(lengths[list], next);
    }
    // The ways to choose 8 of 16 steps.
    CHECK_EQUAL(paths[8][8], 12870);
  }
}
