// The C library, which reports nothing, changes mapped data: at once, far from its argument, and later.
#include <stdio.h>
#include <stdlib.h>
#define COUNT 20000
static int compare(const void *one, const void *other) { return *(const int *)one - *(const int *)other; }
int main(void) {
  static int keys[COUNT], scratch[4];
  static char buffer[64];
  int sum = 0;
  for (int i = 0; i < COUNT; i++)
    keys[i] = i < COUNT - 2 ? i : 2 * COUNT - 3 - i;
  FILE *stream = fmemopen(buffer, sizeof buffer, "w");
  double rate = 0;
#pragma omp target data map(to: keys, buffer, rate, scratch)
  {
    sscanf("2.0", "%lf", &rate);
    qsort(keys, COUNT, sizeof(int), compare);
    fputs("A", stream);
    fflush(stream);
    // The device's own value replaces this one, so it is no mistake.
    sscanf("7", "%d", scratch);
#ifdef FIXED
#pragma omp target update to(keys, buffer, rate)
#endif
#pragma omp target map(tofrom: sum, rate)
    {
      *(volatile int *)scratch = 0;
      sum += *(volatile int *)scratch;
      sum += rate; // error: stale-on-device rate
      sum += keys[COUNT - 1]; // error: stale-on-device keys
      sum += buffer[0]; // error: stale-on-device buffer
    }
  }
  return sum != 2 + COUNT - 1 + 'A';
}
