// `target update` copies exactly the elements of a section with gaps.
// devices: sim
// levels: -O2
#include "check.h"

int main(void) {
  int line[20], cube[4][5][6];
  memset(line, 0, sizeof line);
  memset(cube, 0, sizeof cube);
#pragma omp target data map(to : line) map(tofrom : cube)
  {
#pragma omp target
    for (int i = 0; i < 20; i++) line[i] = i;
#pragma omp target update from(line[1 : 6 : 3])
    for (int i = 0; i < 20; i++) CHECK_EQUAL(line[i], i % 3 == 1 && i < 19 ? i : 0);

    memset(cube, -1, sizeof cube);
#pragma omp target update to(cube[1 : 2 : 2][0 : 2][2 : 3])
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 5; j++)
      for (int k = 0; k < 6; k++)
        CHECK_EQUAL(cube[i][j][k], -(i % 2 == 1 && j < 2 && k >= 2 && k < 5));
}
