// Variably modified types cross the boundaries of regions, through typedefs too.
#include "check.h"

static double sum_rows(int rows, int columns, double matrix[rows][columns]) {
  typedef double Row[columns];
  Row *same = matrix, scratch;
  double sum = 0;
#pragma omp target teams distribute parallel for map(to : same[ : rows]) private(scratch) reduction(+ : sum)
  for (int i = 0; i < rows; i++) {
    Row copy;
    for (int j = 0; j < columns; j++) copy[j] = scratch[j] = same[i][j];
    for (int j = 0; j < columns; j++) sum += copy[j] + sizeof(Row) - sizeof scratch;
  }
  return sum;
}

int main(void) {
  double matrix[3][5];
  for (int i = 0; i < 15; i++) matrix[i / 5][i % 5] = i;
  CHECK(sum_rows(3, 5, matrix) == 105);
}
