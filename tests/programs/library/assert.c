// A failed assertion on the device ends the program, and says where. Here one thread of many fails.
// devices: sim
// not-cpu: the C library's own `assert` aborts
// status: 1
#include <assert.h>
#include <omp.h>

int main(int count, char **arguments) {
#pragma omp target parallel num_threads(96)
  {
    assert(count == 1);
    assert(omp_get_thread_num() != 70); // stderr: omp_get_thread_num() != 70
#pragma omp barrier
  }
}
