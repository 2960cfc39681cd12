// A failed assertion on the device ends the program, and says where.
// devices: sim
// status: 1
#include <assert.h>

int main(int count, char **arguments) {
#pragma omp target
  assert(count == 5); // stderr: count == 5
}
