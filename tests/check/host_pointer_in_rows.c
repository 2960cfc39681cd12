// The table of rows is mapped, but the rows are not.
#include <stdlib.h>
int main(void) {
  int *rows[2] = {calloc(4, sizeof(int)), calloc(4, sizeof(int))};
#ifdef FIXED
#pragma omp target map(to : rows) map(rows[0][0 : 4], rows[1][0 : 4])
#else
#pragma omp target map(to : rows)
#endif
  for (int i = 0; i < 2; i++)
    rows[i][3] = i; // error: host-pointer rows
  return rows[1][3] != 1;
}
