// `lastprivate` and `linear` on separate constructs: for a class, a pointer and a reference, under
// schedules where any thread may have the last iteration.
// seeds: 3
#include "check.h"

struct Assigned {
  int value = 0, times = 0;
  void operator=(const Assigned &other) { value = other.value, times++; }
};

int main(int one, char **) {
  FOR_EACH_TEAM_SIZE(size) {
    Assigned last;
#pragma omp target teams distribute num_teams(size) lastprivate(last)
    for (int i = 0; i < 100; i++) last.value = i;
    CHECK(last.value == 99 && last.times == 1);

    int cells[100], falling = 2, &reference = falling, latest = 0, total = 9, written = 0;
#pragma omp target thread_limit(size) map(reference, latest, total, written)
    {
      int *next = cells;
#pragma omp parallel num_threads(size)
      {
        CHECK(omp_get_num_threads() == size);
#pragma omp for linear(next : one) linear(reference : -2) schedule(dynamic, 3)
        for (int i = 200; i > 0; i -= 2) *next++ = reference, reference -= 2;
#pragma omp for firstprivate(total) lastprivate(total) schedule(static, 200)
        for (int i = 0; i < 50; i++) total += i;
#pragma omp for simd lastprivate(conditional : latest) schedule(guided)
        for (int i = 0; i < 90; i++)
          if (i % 40 == 5) latest = i;
      }
      written = next - cells;
    }
    CHECK(written == 100 && falling == -198 && total == 9 + 1225 && latest == 85);
    for (int i = 0; i < 100; i++) CHECK_EQUAL(cells[i], 2 - 2 * i);
  }
}
