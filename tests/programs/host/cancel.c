// A cancelled loop, region and task group stop early.
// devices: host
// env: OMP_CANCELLATION=true
#include "check.h"

int main(void) {
  int iterations = 0, after = 0, tasks = 0;
#pragma omp parallel num_threads(2)
  {
#pragma omp for schedule(static)
    for (int i = 0; i < 1000; i++) {
#pragma omp atomic
      iterations++;
#pragma omp cancel for if (i % 500 == 10)
    }
#pragma omp single
#pragma omp taskgroup
    for (int i = 0; i < 5; i++) {
#pragma omp task depend(inout : tasks)
      {
        tasks++;
#pragma omp cancel taskgroup
      }
    }
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
    after = 1;
  }
  CHECK(iterations >= 11 && iterations <= 22 && tasks == 1 && !after);
}
