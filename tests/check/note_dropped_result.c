// Results that nobody reads are only a note, even when their memory serves again.
#include <stdlib.h>
static int use_the_same_memory(void) {
  int *zeros = calloc(1000, sizeof *zeros), sum = 0;
  for (int i = 0; i < 1000; i++) sum += zeros[i];
  return sum;
}
int main(void) {
  int *scratch = calloc(1000, sizeof *scratch);
#ifdef FIXED
#pragma omp target map(tofrom : scratch[0 : 1000])
#else
#pragma omp target map(to : scratch[0 : 1000])
#endif
  scratch[500] = 1; // note: dropped-result scratch
  free(scratch);
  return use_the_same_memory();
}
