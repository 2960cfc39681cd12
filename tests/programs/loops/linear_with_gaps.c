// `linear` and `induction` count only the real iterations of a non-rectangular or tiled nest.
#include "check.h"

enum { ROWS = 9, CELLS = ROWS * (ROWS - 1) / 2 };

static void check_triangle(const int *packed, int end) {
  int next = 0;
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < i; j++) CHECK_EQUAL(packed[next++], 100 * i + j);
  CHECK_EQUAL(end, CELLS);
}

#define TRIANGLE(directive)                                                                        \
  {                                                                                                \
    int packed[CELLS] = {0}, next = 0;                                                             \
    _Pragma(#directive) for (int i = 0; i < ROWS; i++)                                             \
      for (int j = 0; j < i; j++) packed[next++] = 100 * i + j;                                    \
    check_triangle(packed, next);                                                                  \
  }

int main(void) {
  TRIANGLE(omp simd collapse(2) linear(next))
  TRIANGLE(omp parallel for collapse(2) linear(next) num_threads(3))
  TRIANGLE(omp parallel masked taskloop simd collapse(2) linear(next) num_tasks(5) num_threads(2))
  FOR_EACH_TEAM_SIZE(size) {
    TRIANGLE(omp target parallel for collapse(2) linear(next) num_threads(size) map(next))
  }

  long power = 1, powers[10];
  int position = 0, order[10];
#pragma omp parallel for collapse(2) induction(step(3), * : power) linear(position) num_threads(3)
#pragma omp tile sizes(4)
  for (int i = 0; i < 10; i++) powers[i] = power, power *= 3, order[position++] = i;
  CHECK(power == 59049 && powers[9] == 19683 && position == 10 && order[9] == 9);

  // Each tile is one iteration here.
  position = 0;
#pragma omp parallel for linear(position : 5) num_threads(2)
#pragma omp tile sizes(5)
  for (int i = 0; i < 10; i++) order[position++] = -i;
  CHECK(position == 10 && order[4] == -4 && order[9] == -9);

  int total = 0, sums[CELLS], next = 0;
#pragma omp parallel for collapse(2) reduction(inscan, + : total) linear(next) num_threads(2)
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < i; j++) {
      total++;
#pragma omp scan inclusive(total)
      sums[next++] = total;
    }
  CHECK(next == CELLS && sums[CELLS - 1] == CELLS && sums[4] == 5);
}
