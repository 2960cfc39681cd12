// Array sections of arrays, pointers and variable-length arrays.
#include "check.h"

static void offset_section(int *a, int first, int count) {
#pragma omp target teams distribute parallel for map(a[first : count])
  for (int i = first; i < first + count; i++) a[i] += 100;
}

static void variable_length(int rows, int columns) {
  double grid[rows][columns];
  size_t size = 0;
#pragma omp target teams distribute parallel for collapse(2) map(from : grid)
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++) grid[row][column] = row * 10 + column;
  double (*view)[columns] = grid;
#pragma omp target map(view[1 : 2][0 : columns], size)
  {
    view[2][1] = -view[1][columns - 1];
    size = sizeof *view;
  }
  CHECK(grid[2][1] == -(10 + columns - 1) && grid[rows - 1][0] == (rows - 1) * 10);
  CHECK_EQUAL(size, columns * sizeof(double));
}

static void rows_through_pointers(void) {
  int *rows[3];
  for (int i = 0; i < 3; i++) rows[i] = calloc(4, sizeof(int));
#pragma omp target enter data map(to : rows)
  for (int i = 0; i < 3; i++) {
#pragma omp target enter data map(to : rows[i][ : 4])
  }
#pragma omp target
  for (int i = 0; i < 3; i++) rows[i][3] = i + 1;
  for (int i = 0; i < 3; i++) {
#pragma omp target exit data map(from : rows[i][ : 4])
  }
#pragma omp target exit data map(from : rows)
  CHECK(rows[0][3] == 1 && rows[2][3] == 3);
}

int main(void) {
  int a[20] = {0}, calls = 0;
  offset_section(a, 5, 10);
  offset_section(a, 7, 0);
  CHECK(a[4] == 0 && a[5] == 100 && a[14] == 100 && a[15] == 0);

  int *none = NULL, is_null = 0;
#pragma omp target map(none[ : calls], is_null)
  is_null = none == NULL;
  CHECK(is_null);

  variable_length(4, 5);
  rows_through_pointers();
}
