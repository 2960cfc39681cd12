// A region on the host may end the program while its kernel waits, however long it takes to do so.
// status: 7
// output: the value at 3 is -1
#include "check.h"
#include <unistd.h>

#pragma omp requires reverse_offload

int main(void) {
  int values[4] = {0, 1, 2, -1};
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 4; i++) {
    if (values[i] != i) {
#pragma omp target device(ancestor : 1)
      {
        usleep(500000);
        fprintf(stdout, "the value at %d is %d\n", i, values[i]);
        exit(7);
      }
    }
  }
}
