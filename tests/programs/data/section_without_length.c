// A section of a pointer with no length stands for storage that is present.
// levels: -O0
// devices: sim only
// status: 1
// output: present
#include "check.h"

int main(void) {
  int row[4] = {0}, *pointer = row;
#pragma omp target data map(row)
#pragma omp target map(pointer[:])
  pointer[1] = 1;
  CHECK_EQUAL(row[1], 1);
  puts("present");
#pragma omp target data map(pointer[:]) // stderr: is not on the device
  ;
}
