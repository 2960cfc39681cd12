// This array is too large for shared memory, and lies in global memory instead.
#include <omp.h>

int main(void) {
  int result;
#pragma omp target teams num_teams(1) map(from : result)
  {
    int table[20000];
#pragma omp parallel for
    for (int i = 0; i < 20000; i++)
#ifdef FIXED
      table[i] = i;
#else
      table[i / 2] = i; // error: data-race table
#endif
    result = table[10];
  }
  return result != 10;
}
