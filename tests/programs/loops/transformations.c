// Loop transformations keep every iteration, in the order that they promise.
#include "check.h"

int main(void) {
  int order[64], next = 0;
#pragma omp tile sizes(2, 3)
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 6; j++) order[next++] = 10 * i + j;
  CHECK(next == 24 && order[3] == 10 && order[6] == 3 && order[12] == 20);

  next = 0;
#pragma omp interchange
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 3; j++) order[next++] = 10 * i + j;
#pragma omp reverse
  for (int i = 0; i < 9; i += 4) order[next++] = i;
#pragma omp unroll full
  for (int i = 0; i < 2; i++) order[next++] = i;
  CHECK(next == 11 && order[1] == 10 && order[2] == 1 && order[6] == 8 && order[8] == 0);

  int visits[5][7] = {0};
#pragma omp target teams distribute parallel for collapse(2)
#pragma omp tile sizes(2, 4)
  for (int i = 0; i < 5; i++)
    for (int j = 0; j < 7; j++) visits[i][j]++;
#pragma omp target parallel for
#pragma omp unroll partial(3)
  for (int i = 0; i < 5; i++) visits[i][0]++;
  for (int i = 0; i < 5; i++)
    for (int j = 0; j < 7; j++) CHECK_EQUAL(visits[i][j], 1 + (j == 0));
}
