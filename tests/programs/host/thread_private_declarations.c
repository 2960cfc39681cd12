// A threadprivate variable may share its declaration with others, which stay shared.
#include "check.h"

int next(void), listed = 5;
#pragma omp threadprivate(listed)
int next(void) { return ++listed; }

int main(void) {
  static int own, *unused = NULL, total, first = 1, second = 2;
  static struct {
    int count;
  } tally;
#pragma omp threadprivate(own, first, second, tally)
#pragma omp parallel num_threads(4)
  {
    CHECK(++own == 1 && ++first == 2 && ++second == 3 && ++tally.count == 1 && next() == 6);
#pragma omp atomic
    total++;
  }
  CHECK(total == 4 && !unused);
}
