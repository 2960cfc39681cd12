// Reductions on `teams`, `parallel`, `for`, `loop` and `simd` by themselves, and `scan`.
// seeds: 3
#include "check.h"

int main(void) {
  FOR_EACH_TEAM_SIZE(size) {
    int teams = 0, threads = 0, items = 0, wrong = 0;
#pragma omp target teams num_teams(3) thread_limit(size) reduction(+ : teams, threads, items, wrong)
    {
      int shared_sum = 0;
      teams++;
#pragma omp parallel num_threads(size) reduction(+ : threads, wrong)
      {
        threads++;
        for (int round = 1; round <= 2; round++) {
#pragma omp for reduction(+ : shared_sum)
          for (int i = 0; i < 100; i++) shared_sum += i;
          wrong += shared_sum != 4950 * round;
#pragma omp barrier
        }
        int own = 0;
#pragma omp simd reduction(+ : own)
        for (int i = 0; i < 10; i++) own += i;
        wrong += own != 45;
      }
#pragma omp parallel loop reduction(+ : items)
      for (int i = 0; i < 20; i++) items++;
    }
    CHECK(teams == 3 && threads == 3 * size && items == 60 && wrong == 0);

    int before[150], through[150], first = 10, second = 10;
#pragma omp target map(first, second)
    {
#pragma omp parallel for num_threads(size) reduction(inscan, + : first)
      for (int i = 0; i < 150; i++) {
        first += i;
#pragma omp scan inclusive(first)
        through[i] = first;
      }
#pragma omp parallel for num_threads(size) reduction(inscan, + : second)
      for (int i = 0; i < 150; i++) {
        before[i] = second;
#pragma omp scan exclusive(second)
        second += i;
      }
    }
    for (int i = 0; i < 150; i++) CHECK(through[i] == 10 + i * (i + 1) / 2 && before[i] == through[i] - i);
    CHECK(first == through[149] && second == first);
  }
}
