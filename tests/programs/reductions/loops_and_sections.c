// Reductions on `teams loop`, an orphaned `for`, `for simd` and `sections`.
// seeds: 3
#include "check.h"

static void add_up(long *sum) {
#pragma omp for reduction(+ : sum[ : 1]) schedule(dynamic, 7)
  for (int i = 0; i < 100; i++) *sum += i;
}

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    long sum = 1;
#pragma omp target teams loop num_teams(3) thread_limit(size) reduction(+ : sum)
    for (int i = 0; i < 1101; i++) sum += i;
    CHECK_EQUAL(sum, 1 + 1101 * 550);

    int product = 2, most = 0;
    sum = 1;
#pragma omp target parallel num_threads(size) map(sum, product, most)
    {
      add_up(&sum);
#pragma omp for simd reduction(max : most) nowait
      for (int i = 0; i < 50; i++)
        if (i + omp_get_num_threads() > most) most = i + omp_get_num_threads();
#pragma omp sections reduction(* : product)
      {
        product *= 3;
#pragma omp section
        product *= 5;
      }
      CHECK(sum == 4951 && most == 49 + size && product == 30);
    }
    CHECK(sum == 4951 && most == 49 + size && product == 30);
  }
}
