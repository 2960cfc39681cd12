// Tasks inside a target region: from one thread and from all, recursive, dependent and reducing.
// seeds: 3
#include "check.h"

static int fibonacci(int n) {
  if (n < 2) return n;
  int first, second;
#pragma omp task shared(first) final(n < 4)
  first = fibonacci(n - 1);
#pragma omp task shared(second) if (n % 2)
  second = fibonacci(n - 2);
#pragma omp taskwait
  return first + second;
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int sum = 0, value = 1, seen = 0, grouped = 0, threads = 0, numbers[1024];
#pragma omp target parallel num_threads(size) map(sum, value, seen, grouped) reduction(task, + : threads)
    {
      int me = omp_get_thread_num();
#pragma omp task
      numbers[me] = fibonacci(me % 6);
#pragma omp task in_reduction(+ : threads)
      threads++;
#pragma omp single
      {
        int copy = 5;
#pragma omp task depend(out : value)
        value += copy++;
#pragma omp task depend(in : value)
        seen = 10 * value + copy;
#pragma omp taskloop reduction(+ : sum) grainsize(3)
        for (int i = 0; i < 10; i++) sum += i;
#pragma omp taskgroup task_reduction(+ : grouped)
        for (int i = 0; i < 4; i++) {
#pragma omp task in_reduction(+ : grouped) final(i % 2)
          grouped += i + 100 * omp_in_final();
#pragma omp taskyield
        }
      }
    }
    CHECK(sum == 45 && seen == 65 && grouped == 206 && threads == size);
    for (int i = 0; i < size; i++) CHECK_EQUAL(numbers[i], ((int[]){0, 1, 1, 2, 3, 5})[i % 6]);
  }
}
