// A cancelled loop ends at once, and cancellation leaves later constructs in order.
// env: OMP_CANCELLATION=true
// devices: host
#include "check.h"
#include <unistd.h>

int main(void) {
  long found = 0;
#pragma omp parallel num_threads(2)
#pragma omp for schedule(dynamic)
  for (long i = 0; i < 1l << 50; i++) {
    if (i == 999) {
      found = i;
#pragma omp cancel for
    }
#pragma omp cancellation point for
  }
  CHECK_EQUAL(found, 999);

  int count = 0;
#pragma omp parallel num_threads(2)
  for (int round = 0; round < 300; round++) {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 100; i++) {
#pragma omp cancel for if (i == round % 20)
    }
#pragma omp for reduction(+ : count) schedule(guided)
    for (int i = 0; i < 100; i++) {
      count++;
#pragma omp cancel for if (i < 0)
    }
  }
  CHECK_EQUAL(count, 30000);

  int position = count = 0;
  for (int round = 0; round < 20; round++) {
#pragma omp parallel num_threads(2)
    {
      int step = 0, is_primary = omp_get_thread_num() == 0;
      if (is_primary) usleep(1000);
#pragma omp cancel parallel if (round % 2 == 0 && is_primary)
#pragma omp for schedule(dynamic) nowait
      for (int i = 0; i < 100; i++) __atomic_fetch_add(&count, round % 2, __ATOMIC_RELAXED);
#pragma omp for linear(position)
      for (int i = 0; i < 4; i++) position++;
#pragma omp single copyprivate(step)
      step = 1;
      CHECK_EQUAL(step, 1);
    }
  }
  CHECK(count == 1000 && position == 40);
}
