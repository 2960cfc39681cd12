// Faults that do no harm here are warnings, and valid neighbours of the errors are accepted.
#include "check.h"

int *own_pointer;
#pragma omp threadprivate(own_pointer)

static void never_reached(int wanted) {
  int cells[4][4] = {0};
  if (!wanted) return;
#pragma omp target update to(cells[1 : 2 * 2]) // warning: beyond the end of an array of 4
#pragma omp critical
#pragma omp critical // warning: waits for ever
  CHECK(0);
}

static int parameter_is_a_pointer(int cells[2]) {
#pragma omp target map(cells[0 : 4])
  cells[3] = 5;
  return cells[3];
}

int main(void) {
  int result = 0, cells[4] = {0}, i = 0, j = 3, copied = 0;
  never_reached(0);
#pragma omp target map(result)
  {
    int step = 7; // warning: should hold nothing else
#pragma omp teams num_teams(1)
    result = step;
  }
  CHECK_EQUAL(result, 7);
  CHECK_EQUAL(parameter_is_a_pointer(cells), 5);

  own_pointer = cells;
#pragma omp target data map(own_pointer[ : 4])
  CHECK(omp_target_is_present(cells, omp_get_default_device()));

#pragma omp parallel for shared(i, j) reduction(+ : result)
  for (int i = 0; i < 4; i++)
    for (int k = 0; k < j; k++) result++;
  CHECK_EQUAL(result, 19);

#pragma omp parallel num_threads(2) firstprivate(copied)
  {
    int local = 0;
#pragma omp single copyprivate(copied, local)
    copied = local = 2;
    CHECK_EQUAL(copied + local, 4);
#pragma omp critical(outer)
#pragma omp critical(inner)
    i++;
  }
  CHECK(i >= 1);
}
