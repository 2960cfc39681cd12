// Rectangular and triangular nests.
#include "check.h"

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int cube[3][5][7] = {0}, i, j, k;
#pragma omp target teams distribute parallel for collapse(3) thread_limit(size) lastprivate(i, j, k)
    for (i = 2; i >= 0; i--)
      for (j = 0; j < 10; j += 2) {
        for (k = 1; k <= 7; k++) cube[i][j / 2][k - 1] += 100 * i + 10 * j + k;
      }
    CHECK(cube[0][0][0] == 1 && cube[2][4][6] == 287 && cube[1][3][2] == 163);
    CHECK(i == -1 && j == 10 && k == 8);

    int triangle[12][24] = {0};
#pragma omp target parallel for collapse(2) num_threads(size)
    for (int row = 0; row < 12; row++)
      for (int column = row; column < 2 * row - 1; column++) triangle[row][column]++;
    for (int row = 0; row < 12; row++)
      for (int column = 0; column < 24; column++)
        CHECK_EQUAL(triangle[row][column], column >= row && column < 2 * row - 1);
  }
}
