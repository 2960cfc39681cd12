// An inner `map(to:)` copies nothing, because the data is present.
#include <stdlib.h>
int main(void) {
  int n = 50, *input = calloc(n, sizeof *input), sum = 0;
#pragma omp target enter data map(to : input[0 : n])
  for (int i = 0; i < n; i++) input[i] = 2;
#ifdef FIXED
#pragma omp target teams distribute parallel for map(always, to : input[0 : n]) reduction(+ : sum)
#else
#pragma omp target teams distribute parallel for map(to : input[0 : n]) reduction(+ : sum)
#endif
  for (int i = 0; i < n; i++)
    sum += input[i]; // error: stale-on-device input
#pragma omp target exit data map(release : input[0 : n])
  return sum != 100;
}
