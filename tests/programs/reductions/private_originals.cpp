// A worksharing construct reduces into every thread's own variable.
// seeds: 3
#include "check.h"

static int orphaned() {
  int sum = 1;
#pragma omp for reduction(+ : sum)
  for (int i = 0; i < 50; i++) sum += i;
  return sum;
}

static void through_a_reference(int &sum) {
#pragma omp for reduction(original(private), + : sum)
  for (int i = 0; i < 50; i++) sum += 2;
}

int main() {
  FOR_EACH_TEAM_SIZE(size) {
    int outer = 0, right = 0, shared = 0;
#pragma omp target parallel num_threads(size) reduction(+ : outer, right) map(shared)
    {
      int own = omp_get_thread_num(), pair[2] = {1, 2}, running = 3;
#pragma omp for reduction(+ : outer, own, shared)
      for (int i = 0; i < 10; i++) outer++, own += 100, shared++;
      through_a_reference(own);
#pragma omp scope reduction(+ : pair)
      pair[0]++, pair[1] += 2;
#pragma omp for reduction(inscan, + : running)
      for (int i = 0; i < 10; i++) {
        running += 2;
#pragma omp scan inclusive(running)
        CHECK(running == 5 + 2 * i);
      }
      // A lambda's capture leads to the shared variable.
      [&] {
#pragma omp for reduction(+ : shared)
        for (int i = 0; i < 5; i++) shared++;
      }();
      right += orphaned() == 1226 && own == omp_get_thread_num() + 1100 && running == 23 &&
               pair[0] == 1 + size && pair[1] == 2 + 2 * size;
    }
    CHECK(outer == 10 * size && right == size && shared == 15);
  }
}
