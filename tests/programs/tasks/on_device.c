// Tasks inside a target region.
#include "check.h"

int main(void) {
  int sum = 0, value = 1, seen = 0;
#pragma omp target parallel num_threads(4) map(sum, value, seen)
#pragma omp single
  {
    int copy = 5;
#pragma omp task depend(out : value)
    value += copy++;
#pragma omp task depend(in : value)
    seen = 10 * value + copy;
#pragma omp taskloop reduction(+ : sum)
    for (int i = 0; i < 10; i++) sum += i;
  }
  CHECK(sum == 45 && seen == 65);
}
