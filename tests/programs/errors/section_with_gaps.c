void clear(int grid[3][4]) {
#pragma omp target map(grid[0 : 3][1 : 2]) // error: is not contiguous
  grid[0][1] = 0;
}
